#include "kernels/tick.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// An atomic whose result is unused does not wait for memory, as a load and a store would.
__global__ void tick_kernel(unsigned long long* counter) { atomicAdd(counter, 1ULL); }

}  // namespace

Launch tick(unsigned long long* counter) { return bind_kernel(tick_kernel, {1, 1, 1}, {1, 1, 1}, 0, counter); }

}  // namespace cudaprobe::kernels
