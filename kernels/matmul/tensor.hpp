// C = A * B in bf16 or fp16, summed in fp32. Each kernel does 2 * M * N * K FLOP.
#pragma once

#include <cuda.h>

#include "kernels/launch.hpp"
#include "kernels/matmul/types.hpp"

namespace cudaprobe::kernels {

// These two use no tensor cores, and take any size on any GPU.
Launch matmul_naive(const TensorOperands& operands);
Launch matmul_tiled(const TensorOperands& operands);

// Takes any size. Requires compute capability 8.0.
Launch matmul_mma(const TensorOperands& operands);

// TMA moves boxes of a matrix that are 128 bytes wide, swizzled, and this many rows high.
inline constexpr int wgmma_box_columns = 64;
inline constexpr int wgmma_input_box_rows = 128;
inline constexpr int wgmma_output_box_rows = 16;

struct TensorMaps {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;
};

// TMA needs rows that start on 16 bytes, and 32-bit coordinates.
constexpr bool suits_wgmma(int64_t m, int64_t n, int64_t k) {
  constexpr int64_t most = int64_t{1} << 30;
  return n % 8 == 0 && k % 8 == 0 && m <= most && n <= most && k <= most;
}

// Requires compute capability 9.0 exactly, and a size that suits it.
Launch matmul_wgmma(const TensorOperands& operands, const TensorMaps& maps, int64_t sm_count);

}  // namespace cudaprobe::kernels
