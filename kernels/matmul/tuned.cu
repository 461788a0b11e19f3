// The register-tiled fp32 kernel. Shared memory cannot feed one multiply-add per value read, so each thread keeps a
// patch of C in registers and updates all of it from one short column of A and one short row of B.
#include "kernels/common.cuh"
#include "kernels/matmul/fp32.hpp"

namespace cudaprobe::kernels {
namespace {

template <int BlockRows, int BlockColumns, int Depth, int ThreadRows, int ThreadColumns, int BlocksPerSm,
          int LanesAcross>
struct Tiling {
  static constexpr int rows = BlockRows;
  static constexpr int columns = BlockColumns;
  static constexpr int depth = Depth;  // the part of K in shared memory at a time
  static constexpr int thread_rows = ThreadRows;
  static constexpr int thread_columns = ThreadColumns;
  static constexpr int blocks_per_sm = BlocksPerSm;

  // A warp's lanes form a grid of 4 x 4 patches, repeated to make up each thread's share. So a warp's 16-byte reads
  // of shared memory are contiguous.
  static constexpr int lanes_across = LanesAcross;
  static constexpr int lanes_down = 32 / lanes_across;
  static constexpr int warps_across = columns / (lanes_across * thread_columns);
  static constexpr int threads = rows / thread_rows * (columns / thread_columns);

  // 16-byte loads per thread and slice.
  static constexpr int a_loads = rows * depth / 4 / threads;
  static constexpr int b_loads = columns * depth / 4 / threads;

  // A slice in shared memory, in bytes: a line of A for each step along K, then a line of B for each. So A is
  // transposed, and its padding spreads the transposing stores over all banks.
  static constexpr int a_pitch = (rows + 4) * 4;
  static constexpr int b_pitch = columns * 4;
  static constexpr int b_start = depth * a_pitch;
  static constexpr int slice_bytes = b_start + depth * b_pitch;

  static_assert(rows % (lanes_down * thread_rows) == 0 && columns % (lanes_across * thread_columns) == 0);
  static_assert(thread_rows % 4 == 0 && thread_columns % 4 == 0 && depth % 8 == 0);
  static_assert(a_loads * threads * 4 == rows * depth && b_loads * threads * 4 == columns * depth);
};

// Shared memory is reached through PTX, which keeps each access where it is written. Left to itself the compiler
// moves them, and then breaks up the runs of multiply-adds that share an operand.

// Hides how an address came about, so that it stays in a register and is not worked out again in the loop.
__device__ uint32_t settled(uint32_t address) {
  asm volatile("" : "+r"(address));
  return address;
}

__device__ void write_shared(uint32_t to, float value) {
  asm volatile("st.shared.f32 [%0], %1;" ::"r"(to), "f"(value) : "memory");
}

__device__ void write_shared(uint32_t to, float4 run) {
  asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(to), "f"(run.x), "f"(run.y), "f"(run.z), "f"(run.w)
               : "memory");
}

// Reads runs of four values that lie `gap` values apart.
template <int count>
__device__ void read_runs(float (&values)[count], uint32_t from, int gap) {
#pragma unroll
  for (int i = 0; i < count; i += 4) {
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[i]), "=f"(values[i + 1]), "=f"(values[i + 2]), "=f"(values[i + 3])
                 : "r"(from + i * gap)
                 : "memory");
  }
}

// Four elements along a row, of which only the first `inside` exist.
template <bool whole_tiles>
__device__ float4 load_four(const float* from, int64_t inside) {
  if (whole_tiles) return __ldg(reinterpret_cast<const float4*>(from));
  return {inside > 0 ? __ldg(from) : 0.0F, inside > 1 ? __ldg(from + 1) : 0.0F, inside > 2 ? __ldg(from + 2) : 0.0F,
          inside > 3 ? __ldg(from + 3) : 0.0F};
}

// Carries a thread's part of the next slice from device memory to shared memory, through registers, so that the loads
// are in flight while the current slice is multiplied.
template <class T, bool whole_tiles>
class SliceLoader {
 public:
  __device__ SliceLoader(const MatmulOperands& p, int64_t top, int64_t left, uint32_t slices)
      : a_(p.a + (top + a_row(0)) * p.k + a_step(0)),
        b_(p.b + b_step(0) * p.n + left + b_column()),
        a_to_(settled(slices + a_step(0) * T::a_pitch + a_row(0) * 4)),
        b_to_(settled(slices + T::b_start + b_step(0) * T::b_pitch + b_column() * 4)),
        n_(p.n),
        k_(p.k),
        rows_left_(p.m - top),
        columns_left_(p.n - left),
        steps_left_(p.k) {}

  __device__ void load() {
#pragma unroll
    for (int i = 0; i < T::a_loads; ++i) {
      const float* from = a_ + a_row_offset(i) * k_ + a_step_offset(i);
      a_held_[i] = load_four<whole_tiles>(from, a_row(i) < rows_left_ ? steps_left_ - a_step(i) : 0);
    }
#pragma unroll
    for (int i = 0; i < T::b_loads; ++i) {
      const float* from = b_ + i * b_steps_per_load * n_;
      b_held_[i] = load_four<whole_tiles>(from, b_step(i) < steps_left_ ? columns_left_ - b_column() : 0);
    }
    a_ += T::depth;
    b_ += T::depth * n_;
    steps_left_ -= T::depth;
  }

  __device__ void store(uint32_t slice) const {
#pragma unroll
    for (int i = 0; i < T::a_loads; ++i) {
      const uint32_t to = a_to_ + slice + a_step_offset(i) * T::a_pitch + a_row_offset(i) * 4;
      write_shared(to, a_held_[i].x);
      write_shared(to + T::a_pitch, a_held_[i].y);
      write_shared(to + 2 * T::a_pitch, a_held_[i].z);
      write_shared(to + 3 * T::a_pitch, a_held_[i].w);
    }
#pragma unroll
    for (int i = 0; i < T::b_loads; ++i) write_shared(b_to_ + slice + i * b_steps_per_load * T::b_pitch, b_held_[i]);
  }

 private:
  // Two threads cover 32 bytes of a row of A, which is one memory sector.
  static constexpr int a_rows_per_load = T::threads / 2;
  static constexpr int b_steps_per_load = T::threads * 4 / T::columns;
  static_assert(T::rows % a_rows_per_load == 0 && T::threads * 4 % T::columns == 0);

  __device__ static int a_row_offset(int i) { return i * a_rows_per_load % T::rows; }
  __device__ static int a_step_offset(int i) { return i * a_rows_per_load / T::rows * 8; }
  __device__ static int a_row(int i) { return threadIdx.x / 2 + a_row_offset(i); }
  __device__ static int a_step(int i) { return threadIdx.x % 2 * 4 + a_step_offset(i); }
  __device__ static int b_step(int i) { return threadIdx.x * 4 / T::columns + i * b_steps_per_load; }
  __device__ static int b_column() { return threadIdx.x * 4 % T::columns; }

  const float* a_;
  const float* b_;
  uint32_t a_to_, b_to_;
  int64_t n_, k_, rows_left_, columns_left_, steps_left_;
  float4 a_held_[T::a_loads];
  float4 b_held_[T::b_loads];
};

// A thread computes thread_rows x thread_columns elements of C. `whole_tiles` drops every bounds check, and requires
// M, N and K to be multiples of the tiling.
template <class T, bool whole_tiles>
__global__ void __launch_bounds__(T::threads, T::blocks_per_sm) tuned_kernel(MatmulOperands p) {
  extern __shared__ float4 shared_memory[];
  const uint32_t slices = shared_address(shared_memory);

  const unsigned blocks_across = blocks_for(p.n, T::columns);
  const int64_t top = int64_t{blockIdx.x / blocks_across} * T::rows;
  const int64_t left = int64_t{blockIdx.x % blocks_across} * T::columns;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  constexpr int row_gap = T::lanes_down * 4;
  constexpr int column_gap = T::lanes_across * 4;
  // Pairs of neighbouring lanes share a column, which lets the hardware merge their shared-memory reads.
  const int lane_row = lane / (2 * T::lanes_across) * 2 + lane % 2;
  const int lane_column = lane / 2 % T::lanes_across;
  const int first_row = warp / T::warps_across * T::lanes_down * T::thread_rows + lane_row * 4;
  const int first_column = warp % T::warps_across * T::lanes_across * T::thread_columns + lane_column * 4;

  float sums[T::thread_rows][T::thread_columns] = {};
  float a[2][T::thread_rows];
  float b[2][T::thread_columns];
  const uint32_t a_from = settled(slices + first_row * 4);
  const uint32_t b_from = settled(slices + T::b_start + first_column * 4);
  const auto read_step = [&](uint32_t slice, int step) {
    read_runs(a[step % 2], a_from + slice + step * T::a_pitch, row_gap);
    read_runs(b[step % 2], b_from + slice + step * T::b_pitch, column_gap);
  };

  SliceLoader<T, whole_tiles> loader(p, top, left, slices);
  loader.load();
  loader.store(0);
  __syncthreads();
  int remaining = blocks_for(p.k, T::depth) - 1;
  if (remaining > 0) loader.load();
  read_step(0, 0);

  uint32_t current = 0;  // the offset of one of the two slices
#pragma unroll 1
  for (; remaining >= 0; --remaining) {
#pragma unroll
    for (int step = 0; step < T::depth; ++step) {
      // The last step's values are already in registers, so its arithmetic covers the change of slice.
      if (step == T::depth - 1) {
        current ^= T::slice_bytes;
        loader.store(current);
        __syncthreads();
      }
      read_step(current, (step + 1) % T::depth);
      // Started at the end of a lap, the loads have all of the next to arrive: the compiler cannot put them off.
      if (step == T::depth - 1 && remaining > 1) loader.load();
#pragma unroll
      for (int row = 0; row < T::thread_rows; ++row) {
#pragma unroll
        for (int i = 0; i < T::thread_columns; ++i) {
          // Going back and forth lets each multiply-add reuse an operand of the one before.
          const int column = row % 2 == 0 ? i : T::thread_columns - 1 - i;
          sums[row][column] += a[step % 2][row] * b[step % 2][column];
        }
      }
    }
  }

#pragma unroll
  for (int r = 0; r < T::thread_rows; ++r) {
    const int64_t row = top + first_row + r / 4 * row_gap + r % 4;
#pragma unroll
    for (int c = 0; c < T::thread_columns; c += 4) {
      const int64_t column = left + first_column + c / 4 * column_gap;
      float* const to = p.c + row * p.n + column;
      if (whole_tiles) {
        // Adding zero frees the sums from lying in four adjacent registers, which would clash with B's in the loop.
        *reinterpret_cast<float4*>(to) = {sums[r][c] + 0.0F, sums[r][c + 1] + 0.0F, sums[r][c + 2] + 0.0F,
                                          sums[r][c + 3] + 0.0F};
      } else if (row < p.m) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (column + i < p.n) to[i] = sums[r][c + i];
        }
      }
    }
  }
}

template <class T>
bool has_whole_tiles(const MatmulOperands& p) {
  return p.m % T::rows == 0 && p.n % T::columns == 0 && p.k % T::depth == 0;
}

template <class T, bool whole_tiles>
Launch bind_tuned(const MatmulOperands& p) {
  return bind_kernel(tuned_kernel<T, whole_tiles>, {blocks_for(p.m, T::rows) * blocks_for(p.n, T::columns), 1, 1},
                     {T::threads, 1, 1}, 2 * T::slice_bytes, p);
}

}  // namespace

Launch matmul_tuned(const MatmulOperands& p) {
  using Square = Tiling<128, 128, 8, 8, 16, 2, 4>;
  using Wide = Tiling<128, 256, 8, 8, 16, 1, 4>;
  // Wide tiles load less for each multiply-add, but it takes this many to occupy a large GPU.
  constexpr int64_t enough_tiles = 128;
  if (has_whole_tiles<Wide>(p) && p.m / Wide::rows * (p.n / Wide::columns) >= enough_tiles)
    return bind_tuned<Wide, true>(p);
  return has_whole_tiles<Square>(p) ? bind_tuned<Square, true>(p) : bind_tuned<Square, false>(p);
}

}  // namespace cudaprobe::kernels
