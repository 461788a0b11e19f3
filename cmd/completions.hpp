// Scripts that complete commands, options and paths.
#pragma once

#include <string>

#include "cmd/command_outline.hpp"

namespace cudaprobe {

std::string bash_completions(const CommandOutline& program);
std::string zsh_completions(const CommandOutline& program);
std::string fish_completions(const CommandOutline& program);

}  // namespace cudaprobe
