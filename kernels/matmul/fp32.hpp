// C = A * B in fp32, from the plainest kernel to the tuned one. Each does 2 * M * N * K FLOP and takes any size.
#pragma once

#include <array>

#include "kernels/launch.hpp"
#include "kernels/matmul/schedule.hpp"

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

// One shape of the register-tiled kernel.
struct Fp32Tile {
  int rows;
  int columns;
  int depth;  // the part of K in shared memory at a time
  int thread_rows;
  int thread_columns;
  int lanes_n;  // in a warp
  int blocks_per_sm;

  constexpr int threads() const { return rows / thread_rows * (columns / thread_columns); }
};

inline constexpr std::array<Fp32Tile, 10> fp32_tiles{{{128, 128, 8, 8, 16, 4, 2},
                                                      {64, 128, 16, 8, 8, 8, 3},
                                                      {128, 64, 8, 8, 8, 4, 3},
                                                      {64, 64, 16, 8, 4, 8, 4},
                                                      {32, 128, 8, 8, 8, 8, 6},
                                                      {128, 32, 8, 8, 8, 4, 6},
                                                      {32, 64, 32, 4, 4, 8, 4},
                                                      {64, 32, 8, 8, 8, 4, 12},
                                                      {16, 128, 32, 4, 4, 8, 4},
                                                      {128, 16, 32, 4, 4, 4, 4}}};

// `tile` is an index into fp32_tiles.
Launch matmul_ffma(const MatmulOperands& operands, int tile, const TileSchedule& schedule);

}  // namespace cudaprobe::kernels
