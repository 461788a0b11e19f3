// NVRTC has no standard headers. Without nvcc, these stand in for the names that kernels most often take from them.
#pragma once

#include <optional>
#include <string>

namespace cudaprobe {

// A line that defines a name of <cstdint>, <climits>, <cfloat> or <cmath> as 64-bit Linux does.
std::optional<std::string> standard_definition_of(const std::string& name);

}  // namespace cudaprobe
