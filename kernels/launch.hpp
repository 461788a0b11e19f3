#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <functional>

namespace cudaprobe::kernels {

// 64-bit, so that a launch too large for the GPU can be seen and refused.
using Extents = std::array<int64_t, 3>;

// A kernel bound to its dimensions and arguments.
struct Launch {
  const void* kernel = nullptr;
  Extents grid{1, 1, 1};
  Extents block{1, 1, 1};
  size_t shared_bytes = 0;  // dynamic
  std::function<cudaError_t(cudaStream_t)> enqueue;
};

// What a checking kernel found. It lives in device memory.
struct Mismatches {
  unsigned long long count = 0;
  unsigned long long first = ~0ULL;
};

}  // namespace cudaprobe::kernels
