#include "kernels/memory/chase.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int warming_threads = 1024;

__global__ void link_kernel(Chain chain) {
  for (int64_t i = global_thread(); i < chain.lines; i += grid_threads()) {
    *reinterpret_cast<char**>(chain.line_at(i)) = chain.line_at(i + 1);
  }
}

template <bool cached>
__device__ const void* follow(const void* link) {
  if (cached) {
    asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(link)::"memory");
  } else {
    asm volatile("ld.global.cv.u64 %0, [%0];" : "+l"(link)::"memory");
  }
  return link;
}

// One thread follows the links and reads the clocks itself, so the launch stays out of the time.
//
// First the block reads the whole chain in order. That leaves the caches as a lap by one thread would, in a hundredth
// of the time. It has to happen here: L1 is emptied between kernels, and L2 keeps lines near the SM that read them.
template <bool cached>
__global__ void __launch_bounds__(warming_threads)
    chase_kernel(Chain chain, int64_t start, int hops, ChaseRecord* record) {
  if (cached) {
    for (int64_t first = 0; first < chain.lines; first += blockDim.x) {
      const int64_t i = first + threadIdx.x;
      // Looking at the link keeps the load alive, and the barrier keeps the warps in order.
      if (__syncthreads_or(i < chain.lines && follow<true>(chain.line_at(start + i)) == nullptr)) return;
    }
  }
  if (threadIdx.x != 0) return;

  const void* link = chain.line_at(start);
  const uint64_t first_nanosecond = nanoseconds_now();
  const int64_t first_cycle = clock64();
#pragma unroll 32
  for (int hop = 0; hop < hops; ++hop) link = follow<cached>(link);
  // The clocks are read only once the last load has arrived.
  if (link == nullptr) return;
  const int64_t cycles = clock64() - first_cycle;
  *record = {link, static_cast<int64_t>(nanoseconds_now() - first_nanosecond), cycles};
}

}  // namespace

Launch link_chain(Chain chain) { return bind_striding(link_kernel, chain.lines, chain); }

Launch chase_cached(Chain chain, int64_t start, int hops, ChaseRecord* record) {
  return bind_kernel(chase_kernel<true>, {1, 1, 1}, {warming_threads, 1, 1}, 0, chain, start, hops, record);
}

Launch chase_uncached(Chain chain, int64_t start, int hops, ChaseRecord* record) {
  return bind_kernel(chase_kernel<false>, {1, 1, 1}, {1, 1, 1}, 0, chain, start, hops, record);
}

}  // namespace cudaprobe::kernels
