// What a block of wgmma_flex.cu is to do, and the layout of its shared memory.
#pragma once

#include "kernels/matmul/tensor.hpp"
#include "kernels/matmul/tiles.cuh"

namespace cudaprobe::kernels::flex {

inline constexpr int band_rows = 64;
inline constexpr int warp_rows = band_rows / 4;
// Shared memory holds the barriers, the stages, and outboxes for each warp. The swizzle needs each of those to start on
// 1024 bytes.
inline constexpr int stages_at = 1024;
inline constexpr int box_columns = flex_box_columns;
inline constexpr int box_bytes = warp_rows * box_columns * 2;

// Of one warp's sums.
__host__ __device__ constexpr int partial_bytes(int columns) { return warp_rows * columns * 4; }

// A stage holds a K tile of A and one of B, and has a `full` mbarrier and an `empty` one.
__device__ inline uint32_t full_barrier(uint32_t shared, int stage) { return shared + stage * 8; }
__device__ inline uint32_t empty_barrier(uint32_t shared, int stage) { return shared + (flex_most_stages + stage) * 8; }
__device__ inline uint32_t partials_barrier(uint32_t shared) { return shared + 2 * flex_most_stages * 8; }

// A block's place in its cluster.
struct Place {
  int8_t row;
  int8_t column;
  int8_t split;
};

// In a transposed product, A and B have changed places, and so have m and n.
struct Task {
  int m;
  int n;
  uint16_t* c;
  bool transposed;
  Cluster cluster;
  Place places[flex_largest_cluster];
  TileSchedule schedule;
  int clusters;
  int rounds;
  int last_round_tiles;
  int rows;  // of a block's tile
  int consumer_warps;
  int stages;
  int stage_bytes;
  int a_bytes;  // that are fetched into a stage
  int b_bytes;
  int a_sharer_mask;  // of a cluster's first block
  int outboxes_at;
  int outboxes;  // of each warp

  // A cluster's blocks are numbered along M, then N, then K.
  __device__ int rank_of(int row, int column, int split) const {
    return row + cluster.m * (column + cluster.n * split);
  }
};

// A block's way through its tiles, which the clusters take in turn.
template <int columns>
struct TileWalk {
  Place place;
  int tile = __clusterIdx().x;
  int tiles_left;  // with this one
  int top;
  int left;

  __device__ explicit TileWalk(const Task& task)
      : place(task.places[__clusterRelativeBlockRank()]),
        tiles_left(task.rounds - (tile < task.last_round_tiles ? 0 : 1)) {
    find_corner(task);
  }

  __device__ int first_k_tile(const Task& task) const { return place.split * task.schedule.k_tiles_per_split; }
  __device__ int k_tiles(const Task& task) const {
    return min(task.schedule.k_tiles_per_split, task.schedule.k_tiles - first_k_tile(task));
  }
  __device__ bool is_last() const { return tiles_left == 1; }

  __device__ void advance(const Task& task) {
    tile += task.clusters;
    --tiles_left;
    find_corner(task);
  }

  __device__ void find_corner(const Task& task) {
    const Corner corner = corner_of_tile(task.schedule, tile);
    top = static_cast<int>(corner.top) + place.row * task.rows;
    left = static_cast<int>(corner.left) + place.column * columns;
  }
};

}  // namespace cudaprobe::kernels::flex
