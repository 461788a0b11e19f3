#include "kernels/common.cuh"
#include "kernels/matmul.hpp"

namespace cudaprobe::kernels {
namespace {

struct Element {
  int64_t row;
  int64_t column;
};

// Blocks are numbered along one axis, since the grid's other two stop at 65535.
__device__ Element element_of_thread(int64_t n) {
  const unsigned blocks_across = blocks_for(n, blockDim.x);
  return {int64_t{blockIdx.x / blocks_across} * blockDim.y + threadIdx.y,
          int64_t{blockIdx.x % blocks_across} * blockDim.x + threadIdx.x};
}

// A thread computes one element of C straight from device memory. A warp reads along a row of B.
__global__ void naive_kernel(MatmulOperands p) {
  const auto [row, column] = element_of_thread(p.n);
  if (row >= p.m || column >= p.n) return;
  float sum = 0;
  for (int64_t i = 0; i < p.k; ++i) sum += p.a[row * p.k + i] * p.b[i * p.n + column];
  p.c[row * p.n + column] = sum;
}

// A thread computes one element of C. Its block loads square tiles of A and B into shared memory, so that each value
// read from device memory is used `side` times. Requires a block of side x side threads.
template <int side>
__global__ void __launch_bounds__(side* side) tiled_kernel(MatmulOperands p) {
  __shared__ float a_tile[side][side];
  __shared__ float b_tile[side][side];
  const auto [row, column] = element_of_thread(p.n);
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  float sum = 0;
  for (int64_t start = 0; start < p.k; start += side) {
    a_tile[y][x] = row < p.m && start + x < p.k ? p.a[row * p.k + start + x] : 0.0F;
    b_tile[y][x] = column < p.n && start + y < p.k ? p.b[(start + y) * p.n + column] : 0.0F;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < side; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < p.m && column < p.n) p.c[row * p.n + column] = sum;
}

Launch one_thread_per_element(void (*kernel)(MatmulOperands), const MatmulOperands& p, int64_t across, int64_t down) {
  return bind_kernel(kernel, {blocks_for(p.n, across) * blocks_for(p.m, down), 1, 1}, {across, down, 1}, 0, p);
}

}  // namespace

Launch matmul_naive(const MatmulOperands& operands) { return one_thread_per_element(naive_kernel, operands, 32, 8); }

Launch matmul_tiled(const MatmulOperands& operands, int64_t tile_side) {
  const auto kernel = tile_side == 4    ? tiled_kernel<4>
                      : tile_side == 8  ? tiled_kernel<8>
                      : tile_side == 16 ? tiled_kernel<16>
                                        : tiled_kernel<32>;
  return one_thread_per_element(kernel, operands, tile_side, tile_side);
}

}  // namespace cudaprobe::kernels
