#include "kernels/sweep/divergence.hpp"

#include <cmath>

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// Each path has its own constant in its instructions, which keeps the compiler from merging the paths.
__host__ __device__ constexpr float path_factor(int path) { return 1.0F - 0x1p-16F * static_cast<float>(path + 1); }
constexpr float path_offset = 0x1p-7F;

// Halves the range of paths until one is left.
template <int first, int count>
__device__ float follow_path(int path, float x, float offset) {
  if constexpr (count > 1) {
    return path < first + count / 2 ? follow_path<first, count / 2>(path, x, offset)
                                    : follow_path<first + count / 2, count / 2>(path, x, offset);
  } else {
#pragma unroll 32
    for (int step = 0; step < divergence_steps; ++step) x = fmaf(x, path_factor(first), offset);
    return x;
  }
}

// A thread runs one chain of multiply-adds on the path that its element picks. A warp takes its paths in turn.
__global__ void divergence_kernel(const float* __restrict__ in, float* __restrict__ out, int64_t count, int paths,
                                  float offset) {
  const int64_t i = global_thread();
  if (i < count) out[i] = follow_path<0, 32>(static_cast<int>(i) & (paths - 1), in[i], offset);
}

struct PathIsRight {
  const float* in;
  const float* out;
  int paths;

  __device__ bool operator()(int64_t i) const {
    const double factor = path_factor(static_cast<int>(i % paths));
    const double limit = path_offset / (1 - factor);
    // Rounding moves the end by less than 0.0005; a step less moves it by 0.004, and the next path by 0.03.
    return within(out[i], limit + (in[i] - limit) * pow(factor, divergence_steps), 0.001);
  }
};

}  // namespace

Launch diverge(const float* in, float* out, int64_t count, int paths, int64_t threads) {
  return bind_kernel(divergence_kernel, {blocks_for(count, threads), 1, 1}, {threads, 1, 1}, 0, in, out, count, paths,
                     path_offset);
}

Launch check_divergence(const float* in, const float* out, int64_t count, int paths, Mismatches* found) {
  return bind_check(count, PathIsRight{in, out, paths}, found);
}

}  // namespace cudaprobe::kernels
