// How a product is cut into work tiles, each of which is one tile of C over all or part of K.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/launch.hpp"
#include "kernels/matmul/types.hpp"

namespace cudaprobe::kernels {

// The first tiles are computed whole. The rest would leave most SMs idle, so each of them is split along K, and its
// parts go to `partials` in fp32 for add_partials() to finish. No block waits for another, and the order of every sum
// is fixed.
//
// Or else narrower tiles, no more than fill one wave, cover what the whole ones leave. They need no second kernel.
struct TileSchedule {
  int rows;  // of a tile
  int columns;
  int tiles_m;
  int tiles_n;
  int k_tiles;  // of K, each as deep as the kernel holds in shared memory at a time
  int whole_tiles;
  int splits;
  int k_tiles_per_split;
  float* partials;         // a row-major tile for each work tile that is not whole
  int raster_group;        // the height in tiles of the raster groups in which tiles are numbered
  bool starts_next_early;  // whether the next kernel may take its SMs while this product ends
  int backward_parity;     // of the raster groups that run from right to left
  int narrow_tiles;

  __host__ __device__ int split_tiles() const { return narrow_tiles > 0 ? 0 : tiles_m * tiles_n - whole_tiles; }
  // Without the narrow tiles.
  __host__ __device__ int work_tiles() const { return whole_tiles + split_tiles() * splits; }
};

// Adds up the parts of each split tile, and rounds the sums into C.
Launch add_partials(const TensorOperands& operands, const TileSchedule& schedule);

// Copies A and B, whose rows do not start on 16 bytes, into rows that lie `pitch_bytes` apart and end in zeros.
Launch pad_rows(const TensorOperands& operands, void* padded_a, void* padded_b, int64_t pitch_bytes);

}  // namespace cudaprobe::kernels
