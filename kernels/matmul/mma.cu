// The bf16 and fp16 kernel for any GPU from compute capability 8.0. Asynchronous copies keep two slices of A and B on
// their way to shared memory while the tensor cores multiply a third.
#include "kernels/matmul/tensor.hpp"
#include "kernels/matmul/tiles.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int tile_side = 128;
constexpr int slice_depth = 64;
constexpr int stages = 3;
constexpr int block_threads = 128;
constexpr int operand_bytes = tile_side * slice_depth * 2;
constexpr int stage_bytes = 2 * operand_bytes;
static_assert(stages * stage_bytes <= 99 * 1024, "the most that every such GPU gives a block");

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800

constexpr int warp_side = 64;
constexpr int steps = slice_depth / 16;

// Copies 128 rows of A or of B, a slice at a time, with zeros beyond the edges. A thread takes the same 16 bytes of
// every sixteenth row.
class SliceCopier {
 public:
  __device__ SliceCopier(const void* matrix, int64_t top, int64_t rows, int64_t k)
      : matrix_(static_cast<const uint16_t*>(matrix)),
        from_(matrix_ + (top + row()) * k + chunk() * 8),
        k_(k),
        columns_left_(k - chunk() * 8),
        rows_left_(static_cast<int>(min(rows - top, int64_t{tile_side})) - row()) {}

  __device__ void copy_next(uint8_t* tile) {
    uint8_t* const to = tile + swizzled_offset(row(), chunk());
    if (k_ % 8 == 0) {
#pragma unroll
      for (int r = 0; r < tile_side; r += rows_per_pass) {
        const bool inside = r < rows_left_ && columns_left_ > 0;
        copy_async(shared_address(to) + r * 128, inside ? from_ + r * k_ : matrix_, inside ? 16 : 0);
      }
    } else {
      // Rows that do not start on 16 bytes go element by element.
#pragma unroll 1
      for (int r = 0; r < tile_side; r += rows_per_pass) {
        alignas(16) uint16_t elements[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) elements[i] = r < rows_left_ && i < columns_left_ ? from_[r * k_ + i] : 0;
        *reinterpret_cast<uint4*>(to + r * 128) = *reinterpret_cast<const uint4*>(elements);
      }
    }
    from_ += slice_depth;
    columns_left_ -= slice_depth;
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
template <class Element>
__device__ void multiply(float (&sums)[4], const uint32_t (&a)[4], const uint32_t* b) {
#define MMA(type)                                                                     \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (is_bf16<Element>) {
    MMA("bf16");
  } else {
    MMA("f16");
  }
#undef MMA
}

// A warp's 64 rows of A and 64 columns of B, for 16 elements of K.
struct Fragments {
  uint32_t a[4][4];
  uint32_t b[4][4];

  __device__ void load(uint32_t stage, int step, int first_row, int first_column, int lane) {
    const uint32_t a_at = stage + swizzled_offset(first_row + lane % 16, 2 * step + lane / 16);
    const uint32_t b_at =
        stage + operand_bytes + swizzled_offset(first_column + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      load_matrices(a[i], a_at + i * 16 * 128);
      load_matrices(b[i], b_at + i * 16 * 128);
    }
  }
};

// Stores two neighbours of which the first `inside` exist.
__device__ void store_pair(uint16_t* to, uint32_t pair, int64_t inside, bool aligned) {
  if (aligned) {
    if (inside > 0) *reinterpret_cast<uint32_t*>(to) = pair;
  } else {
    if (inside > 0) to[0] = static_cast<uint16_t>(pair);
    if (inside > 1) to[1] = static_cast<uint16_t>(pair >> 16);
  }
}

// A warp computes 64 x 64 elements of C, and a block of four warps 128 x 128.
template <class Element>
__global__ void __launch_bounds__(block_threads) mma_kernel(TensorOperands p) {
  extern __shared__ __align__(128) uint8_t mma_memory[];
  const TilePosition tile = tile_position<16>(blockIdx.x, blocks_for(p.m, tile_side), blocks_for(p.n, tile_side));
  const int64_t top = int64_t{tile.row} * tile_side;
  const int64_t left = int64_t{tile.column} * tile_side;
  const int lane = threadIdx.x % 32;
  const int first_row = threadIdx.x / 64 * warp_side;
  const int first_column = threadIdx.x / 32 % 2 * warp_side;

  SliceCopier a(p.a, top, p.m, p.k);
  SliceCopier b(p.b, left, p.n, p.k);
  const auto copy_slice = [&](int stage) {
    a.copy_next(mma_memory + stage * stage_bytes);
    b.copy_next(mma_memory + stage * stage_bytes + operand_bytes);
    commit_copies();
  };
  Fragments fragments[2];
  const auto load_step = [&](int stage, int step) {
    fragments[step % 2].load(shared_address(mma_memory) + stage * stage_bytes, step, first_row, first_column, lane);
  };

#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage) copy_slice(stage);
  wait_for_copies<stages - 1>();
  __syncthreads();
  load_step(0, 0);

  float sums[4][8][4] = {};
  int stage = 0;
  for (int64_t done = 0; done < p.k; done += slice_depth) {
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
      const Fragments& now = fragments[step % 2];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) multiply<Element>(sums[i][j], now.a[i], &now.b[j / 2][j % 2 * 2]);
      }
      if (step == steps - 1) copy_slice(spent);
    }
  }
  wait_for_copies<0>();

  // In each 16 x 8 product, a thread holds two neighbours in one row and the two that lie eight rows below.
  const int64_t column = left + first_column + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int64_t row = top + first_row + i * 8 + lane / 4;
    const int64_t inside = row < p.m ? p.n - column : 0;
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const float* const pair = &sums[i / 2][j][i % 2 * 2];
      store_pair(static_cast<uint16_t*>(p.c) + row * p.n + column + j * 8, pack_pair<Element>(pair[0], pair[1]),
                 inside - j * 8, p.n % 2 == 0);
    }
  }
}

#else

// Older GPUs lack these instructions, and are never given this kernel.
template <class Element>
__global__ void mma_kernel(TensorOperands /*p*/) {
  __trap();
}

#endif

}  // namespace

Launch matmul_mma(const TensorOperands& p) {
  return bind_kernel(p.type == Dtype::bf16 ? mma_kernel<__nv_bfloat16> : mma_kernel<__half>,
                     {blocks_for(p.m, tile_side) * blocks_for(p.n, tile_side), 1, 1}, {block_threads, 1, 1},
                     stages * stage_bytes, p);
}

}  // namespace cudaprobe::kernels
