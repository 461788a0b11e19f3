// The check in the program: which launches the library tries beside the program's own, and what it records of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/launch_spec.hpp"

namespace cudaprobe {

// The kernel as it was built again from its source, with another block compiled in.
struct RebuiltKernel {
  std::string cubin_path;
  std::string symbol;
  CUDAPROBE_FIELDS(cubin_path, symbol)
};

struct CandidateLaunch {
  LaunchGeometry geometry;  // in the place of the captured launch
  bool scales_grid = true;
  bool scales_shared = false;
  bool is_ruled_out = false;  // by an earlier run
  std::optional<RebuiltKernel> rebuilt;
  CUDAPROBE_FIELDS(geometry, scales_grid, scales_shared, is_ruled_out, rebuilt)
};

// How to compare the memory that an argument points to, or a variable. All other memory is compared bit for bit.
struct CheckedBuffer {
  std::string label;
  int64_t argument = 0;
  int64_t offset = 0;  // of the pointer within that argument
  std::optional<std::string> variable;
  ElementType type = ElementType::u8;
  OutputCheck check = OutputCheck::elements;
  double tolerance = 0;
  bool is_overwritten = false;  // the kernel does not read what it held
  CUDAPROBE_FIELDS(label, argument, offset, variable, type, check, tolerance, is_overwritten)
};

// It applies to the kernel's launches with the captured block.
struct WantedCheck {
  std::string symbol;
  LaunchGeometry captured;
  std::vector<CandidateLaunch> candidates;
  std::vector<CheckedBuffer> buffers;
  bool has_one_shape = false;  // the user's formulas were worked out for the captured launch alone
  bool judges_update = true;
  bool follows_pointers = false;      // that it finds in GPU memory
  int64_t launches = 0;               // in an earlier run
  double seconds = 0;                 // to spend
  std::vector<int64_t> bounded_axes;  // along which the kernel was seen to leave further threads idle
  CUDAPROBE_FIELDS(symbol, captured, candidates, buffers, has_one_shape, judges_update, follows_pointers, launches,
                   seconds, bounded_axes)

  bool applies_to(const LaunchGeometry& own) const {
    return has_one_shape ? own == captured : own.block == captured.block;
  }
  // The candidate in the place of a launch with this geometry.
  LaunchGeometry geometry_of(const CandidateLaunch& candidate, const LaunchGeometry& own, const Dim3& cluster) const;
  // Whether rounding its grid up starts threads that nothing would stop. They could write just past an array, where
  // the check sees no change, or fault. The replay has seen to that for the captured shape.
  bool starts_unbounded_threads(const CandidateLaunch& candidate, const LaunchGeometry& own, const Dim3& cluster) const;
};

// Stands for the program's own geometry among the candidates.
inline constexpr int64_t own_candidate = -1;

// A launch of ours that gave the program's output. Its time is in the GpuEvent with the same correlation.
struct TrialEvent {
  static constexpr int64_t type = 16;
  int64_t start = 0;
  int64_t correlation = 0;
  int64_t check = 0;
  int64_t launch = 0;  // from 1, among those that the check applies to
  int64_t candidate = 0;
  int64_t changes_bits = 0;
};

// A candidate was wrong. For own_candidate, the launch could not be checked at all.
struct CheckFailure {
  int64_t check = 0;
  int64_t launch = 0;
  int64_t candidate = 0;
  std::string reason;
  bool stops_program = false;  // since its memory could not be put right
  CUDAPROBE_FIELDS(check, launch, candidate, reason, stops_program)
};

}  // namespace cudaprobe
