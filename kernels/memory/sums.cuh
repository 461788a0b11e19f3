// How the reading kernels show that they read: they add up the bits, and a check adds up what should have been there.
#pragma once

#include "kernels/common.cuh"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {

__device__ inline uint32_t sum_of(uint32_t word) { return word; }
__device__ inline uint32_t sum_of(uint4 words) { return words.x + words.y + words.z + words.w; }

// The sum of the load at `index` in an array that fill_random made from `seed`.
__device__ inline uint32_t expected_sum(uint64_t seed, int64_t index, int load_bytes) {
  const int words = load_bytes / 4;
  uint32_t sum = 0;
  for (int i = 0; i < words; ++i) sum += __float_as_uint(random_float(seed, index * words + i));
  return sum;
}

}  // namespace cudaprobe::kernels
