// Empties L2.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// Reads zeros, aligned to 16 bytes, so that their clean lines replace whatever L2 held.
Launch read_zeros(void* zeros, int64_t bytes);

// Lines that were loaded with evict_last outlast any amount of reading. This makes them ordinary again.
Launch demote_lines(const void* data, int64_t bytes);

}  // namespace cudaprobe::kernels
