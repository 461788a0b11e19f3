// What the tiled matmul kernels share.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "kernels/common.cuh"

namespace cudaprobe::kernels {

struct TilePosition {
  int row;
  int column;
};

// Numbers tiles down the columns of bands that are `band` tiles high, so that those in work at one time form a patch
// whose parts of A and B fit in L2. Every other band runs backwards, and starts on columns that are still cached.
template <int band>
__device__ TilePosition tile_position(int index, int tiles_down, int tiles_across) {
  const int band_index = index / band / tiles_across;
  const int top = band_index * band;
  const int height = min(band, tiles_down - top);
  const int inside = index - top * tiles_across;
  const int column = inside / height;
  return {top + inside % height, band_index % 2 == 0 ? column : tiles_across - 1 - column};
}

template <class Element>
inline constexpr bool is_bf16 = std::is_same_v<Element, __nv_bfloat16>;

// Two neighbours in a row of C, rounded to 16 bits each.
template <class Element>
__device__ uint32_t pack_pair(float first, float second) {
  if constexpr (is_bf16<Element>) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return reinterpret_cast<const uint32_t&>(pair);
  } else {
    const __half2 pair = __floats2half2_rn(first, second);
    return reinterpret_cast<const uint32_t&>(pair);
  }
}

// Where a 16-byte chunk lies in a tile whose rows are 128 bytes. Chunks are permuted within each row, so that one
// chunk of eight successive rows covers all the banks. This is TMA's 128-byte swizzle.
__device__ inline uint32_t swizzled_offset(int row, int chunk) { return row * 128 + (chunk ^ row % 8) * 16; }

}  // namespace cudaprobe::kernels
