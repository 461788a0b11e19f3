#include "kernels/fma.hpp"

#include <cmath>

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// The recurrence x = x * factor + offset must not settle, or a kernel that skipped steps would still pass.
constexpr float chain_factor = 1.0F - 0x1p-11F;
constexpr float chain_offset = 0x1p-7F;

// A thread runs eight independent chains of multiply-adds, which hides each one's latency, and stores their sum.
__global__ void fma_kernel(const float* __restrict__ in, float* __restrict__ out, int64_t count, float offset) {
  const int64_t i = global_thread();
  if (i >= count) return;
  float chains[fma_chains];
#pragma unroll
  for (int chain = 0; chain < fma_chains; ++chain) chains[chain] = in[i] + 0.125F * chain;
#pragma unroll 64
  for (int step = 0; step < fma_steps; ++step) {
#pragma unroll
    for (float& x : chains) x = fmaf(x, chain_factor, offset);
  }
  float sum = 0;
#pragma unroll
  for (const float x : chains) sum += x;
  out[i] = sum;
}

struct ChainSumIsRight {
  const float* in;
  const float* out;
  double gain;  // factor ^ steps

  __device__ bool operator()(int64_t i) const {
    const double start = fma_chains * (in[i] + 0.125 * (fma_chains - 1) / 2);
    const double limit = fma_chains * double{chain_offset} / (1 - double{chain_factor});
    // Rounding moves the sum by at most 0.001; one step less in one chain moves it by 0.005.
    return within(out[i], limit + (start - limit) * gain, 0.002);
  }
};

}  // namespace

Launch fma_chain(const float* in, float* out, int64_t count, int64_t threads) {
  return bind_kernel(fma_kernel, {blocks_for(count, threads), 1, 1}, {threads, 1, 1}, 0, in, out, count, chain_offset);
}

Launch check_fma_chain(const float* in, const float* out, int64_t count, Mismatches* found) {
  return bind_check(count, ChainSumIsRight{in, out, std::pow(double{chain_factor}, fma_steps)}, found);
}

}  // namespace cudaprobe::kernels
