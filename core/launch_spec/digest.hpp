#pragma once

#include <string>
#include <string_view>

namespace cudaprobe {

// 128 bits in hexadecimal. It tells contents apart that differ by accident, not by design.
std::string digest_of(std::string_view bytes);

}  // namespace cudaprobe
