#include "kernels/preemption.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// Far above the timer's step, and far below a time slice.
constexpr uint64_t shortest_gap_ns = 100'000;

// One thread reads the time over and over. Contexts take turns on the GPU, so another's turn shows as a gap.
__global__ void preemption_kernel(uint64_t duration_ns, Preemption* seen) {
  const uint64_t start = nanoseconds_now();
  uint64_t last = start;
  uint64_t lost = 0;
  while (last - start < duration_ns) {
    const uint64_t now = nanoseconds_now();
    if (now < last) break;  // the driver has set the timer
    if (now - last >= shortest_gap_ns) lost += now - last;
    last = now;
  }
  *seen = {last - start, lost};
}

}  // namespace

Launch watch_for_preemption(uint64_t duration_ns, Preemption* seen) {
  return bind_kernel(preemption_kernel, {1, 1, 1}, {1, 1, 1}, 0, duration_ns, seen);
}

}  // namespace cudaprobe::kernels
