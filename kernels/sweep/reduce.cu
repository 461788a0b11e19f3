#include "kernels/sweep/reduce.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int elements_per_thread = 16;

// A thread adds up 16 elements; the block then halves its sums in shared memory until one is left.
// Requires one float of dynamic shared memory per thread.
__global__ void reduce_kernel(const float* __restrict__ in, float* __restrict__ partial_sums, int64_t count) {
  extern __shared__ float sums[];
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * elements_per_thread + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int step = 0; step < elements_per_thread; ++step) {
    const int64_t i = first + step * blockDim.x;
    sum += i < count ? in[i] : 0.0F;
  }
  sums[threadIdx.x] = sum;

  for (unsigned left = blockDim.x; left > 1; left = (left + 1) / 2) {
    __syncthreads();
    if (threadIdx.x < left / 2) sums[threadIdx.x] += sums[threadIdx.x + (left + 1) / 2];
  }
  if (threadIdx.x == 0) partial_sums[blockIdx.x] = sums[0];
}

struct PartialSumIsRight {
  ReduceArrays arrays;
  int64_t elements_per_block;

  __device__ bool operator()(int64_t block) const {
    const int64_t end = min(arrays.count, (block + 1) * elements_per_block);
    double sum = 0;
    double magnitude = 0;
    for (int64_t i = block * elements_per_block; i < end; ++i) {
      sum += arrays.in[i];
      magnitude += fabsf(arrays.in[i]);
    }
    // No element passes through more than 32 additions, each off by at most 2^-24.
    return within(arrays.partial_sums[block], sum, magnitude * 32 * 0x1p-24);
  }
};

}  // namespace

Launch reduce(const ReduceArrays& arrays, int64_t threads) {
  return bind_kernel(reduce_kernel, {blocks_for(arrays.count, threads * elements_per_thread), 1, 1}, {threads, 1, 1},
                     threads * sizeof(float), arrays.in, arrays.partial_sums, arrays.count);
}

Launch check_reduce(const ReduceArrays& arrays, int64_t threads, Mismatches* found) {
  const int64_t elements_per_block = threads * elements_per_thread;
  return bind_check(blocks_for(arrays.count, elements_per_block), PartialSumIsRight{arrays, elements_per_block}, found);
}

}  // namespace cudaprobe::kernels
