// Kernels that pass over a large array, to time L2 and device memory.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// An array that fill_random made, so that a check can tell its contents without reading it.
struct RandomArray {
  const float* values;
  uint64_t seed;
};

inline constexpr int64_t stream_loads_per_warp = 256;
inline constexpr int64_t stream_loads_per_block = 8 * stream_loads_per_warp;

// Each warp adds up the bits that it reads, past L1, and stores one sum.
struct StreamRead {
  RandomArray array;
  int load_bytes;  // 4 or 16
  int64_t loads;   // in one lap; a multiple of stream_loads_per_block
  int64_t stride;  // from one thread's load to the next thread's, counted in loads
  int64_t laps;
  uint32_t* sums;

  __host__ __device__ int64_t warps() const { return loads * laps / stream_loads_per_warp; }
};

Launch stream_read(const StreamRead& read);
Launch check_stream_read(const StreamRead& read, Mismatches* found);

// Writes random bits and reads nothing. `bytes` is a multiple of 16.
Launch stream_write(void* to, int64_t bytes);
Launch check_stream_write(const void* written, int64_t bytes, Mismatches* found);

Launch check_copy_of(RandomArray original, const float* copy, int64_t count, Mismatches* found);

}  // namespace cudaprobe::kernels
