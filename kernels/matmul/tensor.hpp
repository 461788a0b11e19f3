// C = A * B in bf16, fp16 or fp8, summed in fp32. Each kernel does 2 * M * N * K FLOP.
#pragma once

#include <cuda.h>

#include <array>
#include <optional>

#include "kernels/launch.hpp"
#include "kernels/matmul/schedule.hpp"
#include "kernels/matmul/types.hpp"

namespace cudaprobe::kernels {

// These two use no tensor cores, and take any size in 16 bits on any GPU.
Launch matmul_naive(const TensorOperands& operands);
Launch matmul_tiled(const TensorOperands& operands);

// The other two hold this much of each row of A and B in a stage of shared memory.
inline constexpr int k_tile_bytes = 128;

struct TensorTile {
  int rows;
  int columns;
};

inline constexpr std::array<TensorTile, 2> mma_tiles{{{128, 128}, {64, 64}}};
inline constexpr int mma_stages = 3;
inline constexpr int mma_threads = 128;

// Requires compute capability 8.0, 16 bits, and K a multiple of 8. `tile` is an index into mma_tiles.
Launch matmul_mma(const TensorOperands& operands, int tile, const TileSchedule& schedule);

inline constexpr std::array<TensorTile, 14> wgmma_tiles{{{128, 256},
                                                         {128, 224},
                                                         {128, 208},
                                                         {128, 192},
                                                         {128, 176},
                                                         {128, 160},
                                                         {128, 144},
                                                         {128, 128},
                                                         {128, 64},
                                                         {64, 256},
                                                         {64, 192},
                                                         {64, 128},
                                                         {64, 64},
                                                         {64, 32}}};

// In 16 bits, the first of those can end in a wave of tiles this wide. Being a little over half as wide, they take in
// one round what would fill just over half of the SMs.
inline constexpr int wgmma_narrow_columns = 144;
constexpr bool wgmma_can_narrow(Dtype type, int tile) { return is_16_bit(type) && tile == 0; }

// A warpgroup for each 64 rows, and one that fetches.
constexpr int wgmma_threads(int tile_rows) { return (tile_rows / 64 + 1) * 128; }

// TMA moves boxes of a matrix that are a K tile wide, and swizzled. Those of C have this many rows.
inline constexpr int wgmma_output_box_rows = 16;
inline constexpr int wgmma_most_shared_bytes = 227 * 1024;
// Its coordinates have 32 bits.
inline constexpr int64_t wgmma_longest_side = int64_t{1} << 30;

struct TensorMaps {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;         // unused unless the rows of C start on 16 bytes
  CUtensorMap narrow_b;  // for narrow tiles
};

// Blocks on neighbouring tiles. They need the same K tiles of A or of B, which are then fetched once for all.
struct Cluster {
  int m = 1;
  int n = 1;

  __host__ __device__ constexpr int blocks() const { return m * n; }
  bool operator==(const Cluster& other) const { return m == other.m && n == other.n; }
};

// The rows in a box of A or B, of which `sharers` blocks need the same `tile_side` rows. A matrix with fewer rows
// leaves the rest of its stage unset, which reaches only sums beyond the edge of C.
constexpr int wgmma_input_box_rows(int tile_side, int sharers, int64_t matrix_rows) {
  return sharers == 1 && matrix_rows < tile_side ? static_cast<int>(matrix_rows + 7) / 8 * 8 : tile_side / sharers;
}

// Requires compute capability 9.0 exactly, and at most two blocks in a cluster. `tile` is an index into wgmma_tiles,
// and a tile of the schedule is that of a whole cluster.
Launch matmul_wgmma(const TensorOperands& operands, const TensorMaps& maps, int tile, Cluster cluster,
                    const TileSchedule& schedule, int64_t sm_count);

// The flexible kernel has tiles of every width in these steps, and of as many warpgroups as have room for their sums.
inline constexpr int flex_least_columns = 16;
inline constexpr int flex_column_step = 8;
inline constexpr int flex_most_columns = 256;
constexpr int flex_most_rows(int columns) { return columns <= 176 ? 256 : columns <= 200 ? 192 : 128; }
// The bands of 64 rows that a warpgroup multiplies. Four warpgroups would lack the registers for the widest tiles.
constexpr int flex_bands(TensorTile tile) { return tile.rows == 256 && tile.columns > 136 ? 2 : 1; }
constexpr int flex_threads(TensorTile tile) { return wgmma_threads(tile.rows / flex_bands(tile)); }
// Tiles from this width on leave by TMA.
inline constexpr int flex_box_columns = 64;
constexpr bool flex_can_split(TensorTile tile, bool transposed) {
  // Blocks send each other their sums with an instruction that came with CUDA 12.1.
  return CUDA_VERSION >= 12010 && flex_bands(tile) == 1 && (!transposed || tile.columns < flex_box_columns);
}
inline constexpr int flex_largest_cluster = 8;
inline constexpr int flex_most_stages = 16;

struct FlexTiling {
  bool transposed;  // the tile's rows lie along N, and its columns, which come in finer steps, along M
  Cluster cluster;
};

// Requires compute capability 9.0 exactly, 16 bits, and N a multiple of 8. The map `a` is for the tile's rows
// and `b` for its columns, with boxes of the whole tile. Transposed, a box of C is 64 rows high.
// If the schedule splits K, further blocks of each cluster do that for every tile, and no second kernel is needed.
// Nothing if this GPU, or its MIG slice, has no room for a cluster.
std::optional<Launch> matmul_wgmma_flex(const TensorOperands& operands, const TensorMaps& maps,
                                        const FlexTiling& tiling, const TileSchedule& schedule);

}  // namespace cudaprobe::kernels
