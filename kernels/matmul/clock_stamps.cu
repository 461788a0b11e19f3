#include "kernels/matmul/clock_stamps.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

__global__ void stamp_kernel(ClockStamp* stamps) {
  uint32_t sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (sm < gridDim.x) stamps[sm] = {static_cast<uint64_t>(clock64()), nanoseconds_now()};
}

}  // namespace

Launch stamp_clocks(ClockStamp* stamps, int64_t sm_count) {
  return bind_kernel(stamp_kernel, {sm_count, 1, 1}, {1, 1, 1}, 0, stamps);
}

}  // namespace cudaprobe::kernels
