#pragma once

#include <string_view>

namespace cudaprobe {

// The bytes of the shared library that core/inject builds.
std::string_view injected_library();

}  // namespace cudaprobe
