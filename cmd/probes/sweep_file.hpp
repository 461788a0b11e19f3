// The flags that only `sweep FILE` takes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cmd/command.hpp"
#include "launch_spec/formula.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

// The flags that built-in kernels take too.
struct SweepShapes {
  std::vector<Shape> sizes;
  std::vector<Formula> blocks;
  bool warm_cache = false;
  Explain explain = Explain::nothing;
};

struct FileSweepCommand {
  // One of these flags that the command line holds.
  std::function<std::optional<std::string>()> flag_given;
  std::function<void(const std::string& path, const SweepShapes& shapes)> run;
};

FileSweepCommand add_file_sweep_flags(CLI::App& command, Invocation& invocation);

// If the command takes nvcc's flags, rewrites those among the words as its own.
std::vector<std::string> translate_nvcc_flags(const CLI::App& command, const std::vector<std::string>& words);

}  // namespace cudaprobe
