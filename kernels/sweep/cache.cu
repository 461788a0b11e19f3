#include "kernels/common.cuh"
#include "kernels/sweep/cache.hpp"

namespace cudaprobe::kernels {
namespace {

constexpr int64_t line_bytes = 128;

// One thread reads 16 bytes at a time. Its store never happens, and keeps the loads from being optimised away.
__global__ void read_zeros_kernel(uint4* zeros, int64_t count) {
  for (int64_t i = global_thread(); i < count; i += grid_threads()) {
    const uint4 words = __ldcg(zeros + i);
    if ((words.x | words.y | words.z | words.w) != 0) zeros[i] = {};
  }
}

// One thread demotes one line at a time, and moves no data. Eviction priorities came with Ampere.
__global__ void demote_lines_kernel([[maybe_unused]] uintptr_t first, [[maybe_unused]] int64_t lines) {
#if __CUDA_ARCH__ >= 800
  for (int64_t i = global_thread(); i < lines; i += grid_threads()) {
    asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(first + i * line_bytes) : "memory");
  }
#endif
}

}  // namespace

Launch read_zeros(void* zeros, int64_t bytes) {
  return bind_striding(read_zeros_kernel, bytes / 16, static_cast<uint4*>(zeros), bytes / 16);
}

Launch demote_lines(const void* data, int64_t bytes) {
  const uintptr_t skew = reinterpret_cast<uintptr_t>(data) % line_bytes;
  const int64_t lines = blocks_for(bytes + static_cast<int64_t>(skew), line_bytes);
  return bind_striding(demote_lines_kernel, lines, reinterpret_cast<uintptr_t>(data) - skew, lines);
}

}  // namespace cudaprobe::kernels
