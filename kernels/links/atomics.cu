#include "kernels/links/atomics.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// One thread makes system-scope atomic adds of 8 bytes. The counter's top bit is never set, but each add needs it from
// the one before, so no two overlap.
__global__ void count_kernel(unsigned long long* counter, int adds, unsigned long long* last) {
  unsigned long long seen = 0;
  for (int add = 0; add < adds; ++add) seen = atomicAdd_system(counter, 1 + (seen >> 63));
  *last = seen;
}

}  // namespace

Launch count_atomically(unsigned long long* counter, int adds, unsigned long long* last) {
  return bind_kernel(count_kernel, {1, 1, 1}, {1, 1, 1}, 0, counter, adds, last);
}

}  // namespace cudaprobe::kernels
