// `cudaprobe generate`: the man page and the shell completions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/command.hpp"

namespace cudaprobe {

// When the command is chosen, parsing leaves what it should print in `text`.
void add_generate_command(CLI::App& app, Invocation& invocation, std::optional<std::string>& text);

}  // namespace cudaprobe
