// Makes, moves and checks test data. Pointers are aligned to 16 bytes.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

Launch fill_random(float* values, int64_t count, uint64_t seed);

Launch fill_pattern(void* data, int64_t bytes, uint64_t seed);

// Counts wrong 8-byte words; a last partial word counts as one.
Launch check_pattern(const void* data, int64_t bytes, uint64_t seed, Mismatches* found);

// The same, where the pattern is cut into rows of a multiple of 8 bytes that start `pitch` apart.
Launch check_pitched_pattern(const void* data, int64_t row_bytes, int64_t pitch, int64_t rows, uint64_t seed,
                             Mismatches* found);

// Reads every byte, so that managed pages fault in as they would for a real kernel.
Launch copy_bytes(void* to, const void* from, int64_t bytes);

}  // namespace cudaprobe::kernels
