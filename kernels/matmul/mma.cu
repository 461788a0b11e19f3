// The bf16 and fp16 kernel for any GPU from compute capability 8.0. Asynchronous copies keep two K tiles of A and B on
// their way to shared memory while the tensor cores multiply a third.
#include "kernels/matmul/tensor.hpp"
#include "kernels/matmul/tiles.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int stages = mma_stages;
constexpr int block_threads = mma_threads;

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800

constexpr int k_tile_depth = k_tile_bytes / 2;
constexpr int steps = k_tile_depth / 16;

// Copies a tile's rows of A or of B, a K tile at a time, with zeros beyond the edges. A thread takes the same 16 bytes
// of every sixteenth row.
template <int tile_side>
class KTileCopier {
 public:
  __device__ KTileCopier(const void* matrix, int64_t top, int64_t rows, int64_t k, KTileRange range)
      : matrix_(static_cast<const uint16_t*>(matrix)),
        from_(matrix_ + (top + row()) * k + int64_t{range.first} * k_tile_depth + chunk() * 8),
        k_(k),
        columns_left_(min(k - int64_t{range.first} * k_tile_depth, int64_t{range.count} * k_tile_depth) - chunk() * 8),
        rows_left_(count_inside(top, rows, tile_side) - row()) {}

  __device__ void copy_next(uint32_t tile) {
    const uint32_t to = tile + swizzled_offset(row(), chunk());
#pragma unroll
    for (int r = 0; r < tile_side; r += rows_per_pass) {
      const bool inside = r < rows_left_ && columns_left_ > 0;
      copy_async(to + r * k_tile_bytes, inside ? from_ + r * k_ : matrix_, inside ? 16 : 0);
    }
    from_ += k_tile_depth;
    columns_left_ -= k_tile_depth;
  }

 private:
  static constexpr int rows_per_pass = block_threads / 8;

  __device__ static int row() { return threadIdx.x / 8; }
  __device__ static int chunk() { return threadIdx.x % 8; }

  // Writes 16 bytes, of which those past `bytes` are zero.
  __device__ static void copy_async(uint32_t to, const void* from, int bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
  }

  const uint16_t* matrix_;
  const uint16_t* from_;
  int64_t k_;
  int64_t columns_left_;
  int rows_left_;
};

__device__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Until all but the latest `pending` commits have arrived.
template <int pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}

// A warp reads four 8 x 8 matrices. Lane i gives the address of row i % 8 of matrix i / 8.
__device__ void load_matrices(uint32_t (&pairs)[4], uint32_t row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(row_address)
               : "memory");
}

// A warp adds a 16 x 8 x 16 product to its sums.
template <Dtype input>
__device__ void multiply(float* sums, const uint32_t (&a)[4], const uint32_t* b) {
#define MMA(type)                                                                     \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (input == Dtype::bf16) {
    MMA("bf16");
  } else {
    MMA("f16");
  }
#undef MMA
}

// A warp's rows of A and columns of B, for 16 elements of K.
template <int warp_side>
struct Fragments {
  uint32_t a[warp_side / 16][4];
  uint32_t b[warp_side / 16][4];

  __device__ void load(uint32_t a_k_tile, uint32_t b_k_tile, int step, int first_row, int first_column, int lane) {
    const uint32_t a_at = a_k_tile + swizzled_offset(first_row + lane % 16, 2 * step + lane / 16);
    const uint32_t b_at = b_k_tile + swizzled_offset(first_column + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2);
#pragma unroll
    for (int i = 0; i < warp_side / 16; ++i) {
      load_matrices(a[i], a_at + i * 16 * k_tile_bytes);
      load_matrices(b[i], b_at + i * 16 * k_tile_bytes);
    }
  }
};

// Stores two neighbours of which the first `inside` exist.
__device__ void store_pair(uint16_t* to, uint32_t pair, int inside, bool aligned) {
  if (aligned) {
    if (inside > 0) *reinterpret_cast<uint32_t*>(to) = pair;
  } else {
    if (inside > 0) to[0] = static_cast<uint16_t>(pair);
    if (inside > 1) to[1] = static_cast<uint16_t>(pair >> 16);
  }
}

// A block does one work tile, and each of its four warps a quarter of the tile.
template <Dtype type, int tile_side>
__global__ void __launch_bounds__(block_threads) mma_kernel(TensorOperands p, TileSchedule schedule) {
  constexpr int warp_side = tile_side / 2;
  constexpr int operand_bytes = tile_side * k_tile_bytes;
  extern __shared__ __align__(128) uint8_t mma_memory[];
  const auto a_k_tile = [](int stage) { return shared_address(mma_memory) + stage * 2 * operand_bytes; };
  const int work_tile = blockIdx.x;
  const auto [top, left] = corner_of(schedule, work_tile);
  const KTileRange range = k_tiles_of(schedule, work_tile);
  const int lane = threadIdx.x % 32;
  const int first_row = threadIdx.x / 64 * warp_side;
  const int first_column = threadIdx.x / 32 % 2 * warp_side;

  KTileCopier<tile_side> a(p.a, top, p.m, p.k, range);
  KTileCopier<tile_side> b(p.b, left, p.n, p.k, range);
  const auto copy_k_tile = [&](int stage) {
    a.copy_next(a_k_tile(stage));
    b.copy_next(a_k_tile(stage) + operand_bytes);
    commit_copies();
  };
  Fragments<warp_side> fragments[2];
  const auto load_step = [&](int stage, int step) {
    fragments[step % 2].load(a_k_tile(stage), a_k_tile(stage) + operand_bytes, step, first_row, first_column, lane);
  };

  wait_for_previous_kernel();
#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage) copy_k_tile(stage);
  wait_for_copies<stages - 1>();
  __syncthreads();
  load_step(0, 0);

  float sums[warp_side / 16][warp_side / 2] = {};
  int stage = 0;
#pragma unroll 1
  for (int k_tile = 0; k_tile < range.count; ++k_tile) {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      // The last step's fragments are already in registers, so the stage can be refilled while they are multiplied.
      const int spent = stage;
      if (step == steps - 1) {
        wait_for_copies<stages - 2>();
        __syncthreads();
        stage = stage == stages - 1 ? 0 : stage + 1;
      }
      load_step(stage, (step + 1) % steps);
      const Fragments<warp_side>& now = fragments[step % 2];
#pragma unroll
      for (int i = 0; i < warp_side / 16; ++i) {
#pragma unroll
        for (int j = 0; j < warp_side / 8; ++j) multiply<type>(&sums[i][4 * j], now.a[i], &now.b[j / 2][j % 2 * 2]);
      }
      if (step == steps - 1) copy_k_tile(spent);
    }
  }
  wait_for_copies<0>();

  if (work_tile >= schedule.whole_tiles) {
#pragma unroll
    for (int i = 0; i < warp_side / 16; ++i) {
      const int row = first_row + i * 16;
      store_partial_rows(sums[i], partial_of(schedule, work_tile) + row * tile_side + first_column, tile_side,
                         count_inside(top + row, p.m, 16));
    }
    return;
  }
  const int64_t column = left + first_column + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < warp_side / 8; ++i) {
    const int64_t row = top + first_row + i * 8 + lane / 4;
    const int inside = row < p.m ? count_inside(column, p.n, warp_side) : 0;
#pragma unroll
    for (int j = 0; j < warp_side / 8; ++j) {
      const float* const pair = &sums[i / 2][4 * j + i % 2 * 2];
      store_pair(static_cast<uint16_t*>(p.c) + row * p.n + column + j * 8, pack_pair<type>(pair[0], pair[1]),
                 inside - j * 8, p.n % 2 == 0);
    }
  }
}

#else

// Older GPUs lack these instructions, and are never given this kernel.
template <Dtype type, int tile_side>
__global__ void mma_kernel(TensorOperands /*p*/, TileSchedule /*schedule*/) {
  __trap();
}

#endif

}  // namespace

Launch matmul_mma(const TensorOperands& p, int tile, const TileSchedule& schedule) {
  return bind_tile<mma_tiles.size()>(tile, [&](auto constant) {
    constexpr TensorTile shape = mma_tiles[decltype(constant)::value];
    constexpr int shared_bytes = stages * 2 * shape.rows * k_tile_bytes;
    static_assert(shape.rows == shape.columns);
    static_assert(shared_bytes <= 99 * 1024, "the most that every such GPU gives a block");
    const auto kernel =
        p.type == Dtype::bf16 ? mma_kernel<Dtype::bf16, shape.rows> : mma_kernel<Dtype::fp16, shape.rows>;
    return bind_overlapping(kernel, {schedule.work_tiles(), block_threads, shared_bytes}, p, schedule);
  });
}

}  // namespace cudaprobe::kernels
