#pragma once

#include <cstdint>

namespace cudaprobe::kernels {

// Wall-clock time, which runs on while a kernel is preempted.
__device__ inline uint64_t nanoseconds_now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace cudaprobe::kernels
