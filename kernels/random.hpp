// Random data as a pure function of seed and position, so that host and GPU can each check the other's copy.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace cudaprobe::kernels {

// The SplitMix64 finaliser over a counter.
__host__ __device__ inline uint64_t random_word(uint64_t seed, uint64_t index) {
  uint64_t word = (index + 1) * 0x9E3779B97F4A7C15ULL + seed * 0xD1B54A32D192ED03ULL;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL;
  return word ^ (word >> 31);
}

// Uniform in [-1, 1), with every mantissa bit in use.
__host__ __device__ inline float random_float(uint64_t seed, uint64_t index) {
  return static_cast<float>(static_cast<int32_t>(random_word(seed, index) >> 32) >> 7) * 0x1p-24F;
}

// The bytes that transfers carry. Each is below 0x80, so none can be mistaken for poison, which is 0xFF.
__host__ __device__ inline uint64_t pattern_word(uint64_t seed, uint64_t index) {
  return random_word(seed, index) & 0x7F7F7F7F7F7F7F7FULL;
}

__host__ __device__ inline uint8_t pattern_byte(uint64_t seed, uint64_t offset) {
  return static_cast<uint8_t>(pattern_word(seed, offset / 8) >> (offset % 8 * 8));
}

}  // namespace cudaprobe::kernels
