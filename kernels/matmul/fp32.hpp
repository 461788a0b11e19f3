// C = A * B in fp32, from the plainest kernel to the tuned one. Each does 2 * M * N * K FLOP and takes any size.
#pragma once

#include <array>

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// Row-major and aligned to 16 bytes: A is M x K, B is K x N and C is M x N.
struct MatmulOperands {
  const float* a;
  const float* b;
  float* c;
  int64_t m;
  int64_t n;
  int64_t k;
};

inline constexpr std::array<int64_t, 4> matmul_tile_sides{4, 8, 16, 32};

Launch matmul_naive(const MatmulOperands& operands);

// Requires one of matmul_tile_sides.
Launch matmul_tiled(const MatmulOperands& operands, int64_t tile_side);

Launch matmul_tuned(const MatmulOperands& operands);

}  // namespace cudaprobe::kernels
