#pragma once

#include <string>

#include "cmd/command_outline.hpp"

namespace cudaprobe {

// cudaprobe(1), in roff.
std::string man_page(const CommandOutline& program);

}  // namespace cudaprobe
