// The kernels that the user's program launched, and what a better block would be worth to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/shape.hpp"

namespace cudaprobe {

struct ProgramKernel {
  std::string name;
  std::string symbol;
  int64_t calls = 0;
  int64_t calls_in_graphs = 0;
  double seconds = 0;
  double share = 0;  // of the time of all kernels

  // The launch that was captured, or else a typical one. `launch` counts this kernel's from 1.
  std::optional<int64_t> launch;
  LaunchGeometry geometry{unknown_dim3, unknown_dim3};
  std::optional<double> launch_seconds;
  double shape_share = 0;  // of the time of all kernels, in its launches with this grid and block
  bool captured = false;
  std::optional<std::string> reason;  // why it was wanted and not captured

  std::optional<std::string> sweep;  // the name of its results
  std::optional<std::string> best;   // the launch to use, as its row is labelled
  bool has_only_own_block = false;
  std::optional<double> speedup;
  std::optional<double> saved_share;  // of the time of all kernels
  std::optional<double> saved_seconds;
  std::optional<int64_t> launches_checked;  // on which `best` was right, if that is not the program's own block
  bool changes_bits = false;                // `best` differs from the program's output by rounding
  std::optional<std::string> unproven;      // a faster launch that could not be shown right
  std::optional<std::string> library;       // whose kernel it is, if it is not the program's own
  CUDAPROBE_FIELDS(name, symbol, calls, calls_in_graphs, seconds, share, launch, geometry, launch_seconds, shape_share,
                   captured, reason, sweep, best, has_only_own_block, speedup, saved_share, saved_seconds,
                   launches_checked, changes_bits, unproven, library)
};

struct ProgramRun {
  std::vector<std::string> command;
  std::optional<int64_t> exit_status;  // 128 and the number, after a signal
  double kernel_seconds = 0;
  std::vector<ProgramKernel> kernels;  // the costliest first
  std::optional<double> wall_seconds;
  bool lacks_kernels = false;  // some ran untimed, so no share of the GPU's time is known
  CUDAPROBE_FIELDS(command, exit_status, kernel_seconds, kernels, wall_seconds, lacks_kernels)
};

// Marks the result of the launch that a captured program made.
struct OriginalMark {
  bool original = true;
  CUDAPROBE_FIELDS(original)
};

// A C++ name within `most` characters: first without its namespaces, and then without its end.
std::string shorten_name(const std::string& name, size_t most = 48);

// "256", "32x8"
std::string format_extents(const Dim3& extents);

}  // namespace cudaprobe
