#include "kernels/memory/spill.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int block_threads = 256;

__device__ float first_value(float input, int index) { return input + 0.125F * index; }
__device__ float next_value(float value) { return fmaf(value, 1.0F - 0x1p-11F, 0x1p-7F); }

// A thread updates 80 values in every step. Promising blocks of 1024 threads leaves each only 64 registers, and the
// values that do not fit go to local memory and back in every step.
template <int promised_threads>
__global__ void __launch_bounds__(promised_threads, 1) many_values_kernel(const float* in, float* out, int64_t count) {
  const int64_t i = global_thread();
  if (i >= count) return;
  float values[spill_values];
#pragma unroll
  for (int v = 0; v < spill_values; ++v) values[v] = first_value(in[i], v);
#pragma unroll 1
  for (int step = 0; step < spill_steps; ++step) {
#pragma unroll
    for (float& value : values) value = next_value(value);
  }
  float sum = 0;
#pragma unroll
  for (const float value : values) sum += value;
  out[i] = sum;
}

// Takes the values one at a time. Each meets the same roundings, so the sum is exact.
struct ValueSumIsRight {
  const float* in;
  const float* out;

  __device__ bool operator()(int64_t i) const {
    float sum = 0;
#pragma unroll 1
    for (int v = 0; v < spill_values; ++v) {
      float value = first_value(in[i], v);
#pragma unroll 16
      for (int step = 0; step < spill_steps; ++step) value = next_value(value);
      sum += value;
    }
    return out[i] == sum;
  }
};

}  // namespace

Launch many_values(const float* in, float* out, int64_t count, int64_t register_limit) {
  return bind_kernel(
      register_limit == tight_register_limit ? many_values_kernel<1024> : many_values_kernel<block_threads>,
      {blocks_for(count, block_threads), 1, 1}, {block_threads, 1, 1}, 0, in, out, count);
}

Launch check_many_values(const float* in, const float* out, int64_t count, Mismatches* found) {
  return bind_check(count, ValueSumIsRight{in, out}, found);
}

}  // namespace cudaprobe::kernels
