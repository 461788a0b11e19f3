// The flags that only `sweep FILE` takes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cmd/command.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

struct FileSweepCommand {
  // One of these flags that the command line holds.
  std::function<std::optional<std::string>()> flag_given;
  std::function<void(const std::string& path, const SweepOptions& options)> run;
};

FileSweepCommand add_file_sweep_flags(CLI::App& command, Invocation& invocation);

}  // namespace cudaprobe
