// What the tiled matmul kernels share.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>
#include <utility>

#include "kernels/common.cuh"
#include "kernels/matmul/schedule.hpp"

namespace cudaprobe::kernels {

struct Corner {
  int64_t top;
  int64_t left;
};

// The first element of a tile. Tiles are numbered down the columns of raster groups, so that those in work
// at one time form a patch whose parts of A and B fit in L2. Every other raster group runs backwards, and starts on
// columns that are still cached.
__device__ inline Corner corner_of_tile(const TileSchedule& s, unsigned tile) {
  const unsigned raster_group = s.raster_group;
  const unsigned group_index = tile / (raster_group * s.tiles_n);
  const unsigned top = group_index * raster_group;
  const unsigned height = min(raster_group, s.tiles_m - top);
  const unsigned inside = tile - top * s.tiles_n;
  const unsigned column = group_index % 2 != s.backward_parity ? inside / height : s.tiles_n - 1 - inside / height;
  return {int64_t{top + inside % height} * s.rows, int64_t{column} * s.columns};
}

__device__ inline Corner corner_of(const TileSchedule& s, int work_tile) {
  return corner_of_tile(
      s, work_tile < s.whole_tiles ? work_tile : s.whole_tiles + unsigned(work_tile - s.whole_tiles) % s.split_tiles());
}

struct KTileRange {
  int first;
  int count;
};

__device__ inline KTileRange k_tiles_of(const TileSchedule& s, int work_tile) {
  if (work_tile < s.whole_tiles) return {0, s.k_tiles};
  const int first = unsigned(work_tile - s.whole_tiles) / s.split_tiles() * s.k_tiles_per_split;
  return {first, min(s.k_tiles_per_split, s.k_tiles - first)};
}

// Requires a work tile that is not a whole tile.
__device__ inline float* partial_of(const TileSchedule& s, int work_tile) {
  return s.partials + int64_t{work_tile - s.whole_tiles} * (s.rows * s.columns);
}

// How many of `most` rows or columns from `first` on lie inside the matrix. Negative beyond its edge.
__device__ inline int count_inside(int64_t first, int64_t extent, int most) {
  return static_cast<int>(min(extent - first, int64_t{most}));
}

// Programmatic dependent launch: a kernel may set itself up while the one before it ends, but waits for that one
// before it touches memory.

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

struct OverlappingLaunch {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int cluster_blocks = 1;
};

// For a kernel that calls wait_for_previous_kernel().
template <class... Parameters, class... Arguments>
Launch bind_overlapping(void (*kernel)(Parameters...), OverlappingLaunch shape, Arguments... arguments) {
  cudaFuncAttributes built{};
  const cudaError_t loaded = cudaFuncGetAttributes(&built, kernel);
  // Code that was built for an older GPU does not wait, whichever GPU it runs on.
  const bool waits = built.ptxVersion >= 90;
  const auto enqueue = [=](cudaStream_t stream) {
    cudaLaunchAttribute attributes[2]{};
    cudaLaunchConfig_t config{
        dim3(shape.blocks), dim3(shape.threads), size_t(shape.shared_bytes), stream, attributes, 0};
    if (waits) {
      attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (shape.cluster_blocks > 1) {
      attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
      attributes[config.numAttrs++].val.clusterDim = {unsigned(shape.cluster_blocks), 1, 1};
    }
    return loaded == cudaSuccess ? cudaLaunchKernelEx(&config, kernel, arguments...) : loaded;
  };
  return {reinterpret_cast<const void*>(kernel),
          {{shape.blocks, 1, 1}, {shape.threads, 1, 1}, shape.shared_bytes},
          enqueue};
}

// Calls `bind` with an index below `count` as a compile-time constant.
template <int count, class Bind>
Launch bind_tile(int index, const Bind& bind) {
  if constexpr (count > 1) {
    if (index < count - 1) return bind_tile<count - 1>(index, bind);
  }
  return bind(std::integral_constant<int, count - 1>{});
}

// Two neighbours in a row of C, rounded to 16 bits each.
template <Dtype type>
__device__ uint32_t pack_pair(float first, float second) {
  if constexpr (type == Dtype::fp16) {
    const __half2 pair = __floats2half2_rn(first, second);
    return reinterpret_cast<const uint32_t&>(pair);
  } else {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return reinterpret_cast<const uint32_t&>(pair);
  }
}

// Stores a warp's 16 rows of sums, as tensor cores leave them: in each 8 columns, a thread holds two neighbours in one
// row and the two that lie eight rows below.
template <int count>
__device__ void store_partial_rows(const float (&sums)[count], float* corner, int pitch, int rows_inside) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = lane / 4 + half * 8;
    if (row >= rows_inside) continue;
    auto* const to = reinterpret_cast<float2*>(corner + row * pitch) + lane % 4;
#pragma unroll
    for (int i = 0; i < count; i += 4) to[i] = {sums[i + 2 * half], sums[i + 2 * half + 1]};
  }
}

// Where a 16-byte chunk lies in a tile whose rows are 128 bytes. Chunks are permuted within each row, so that one
// chunk of eight successive rows covers all the banks. This is TMA's 128-byte swizzle.
__device__ inline uint32_t swizzled_offset(int row, int chunk) { return row * 128 + (chunk ^ row % 8) * 16; }

}  // namespace cudaprobe::kernels
