// The register-tiled fp32 kernel. Shared memory cannot feed one multiply-add per value read, so each thread keeps a
// patch of C in registers and updates all of it from one short column of A and one short row of B.
#include "kernels/matmul/fp32.hpp"
#include "kernels/matmul/tiles.cuh"

namespace cudaprobe::kernels {
namespace {

template <int index>
struct Tile {
  static constexpr int rows = fp32_tiles[index].rows;
  static constexpr int columns = fp32_tiles[index].columns;
  static constexpr int depth = fp32_tiles[index].depth;
  static constexpr int thread_rows = fp32_tiles[index].thread_rows;
  static constexpr int thread_columns = fp32_tiles[index].thread_columns;
  static constexpr int blocks_per_sm = fp32_tiles[index].blocks_per_sm;

  // A warp's lanes form a grid of 4 x 4 patches, repeated to make up each thread's share. So a warp's 16-byte reads
  // of shared memory are contiguous.
  static constexpr int lanes_n = fp32_tiles[index].lanes_n;
  static constexpr int lanes_m = 32 / lanes_n;
  static constexpr int warps_n = columns / (lanes_n * thread_columns);
  static constexpr int threads = fp32_tiles[index].threads();

  // 16-byte loads per thread and K tile.
  static constexpr int a_loads = rows * depth / 4 / threads;
  static constexpr int b_loads = columns * depth / 4 / threads;

  // A K tile in shared memory, in bytes: a line of A for each step along K, then a line of B for each. So A is
  // transposed, and its padding spreads the transposing stores over all banks.
  static constexpr int a_pitch = (rows + 4) * 4;
  static constexpr int b_pitch = columns * 4;
  static constexpr int b_start = depth * a_pitch;
  static constexpr int buffer_bytes = b_start + depth * b_pitch;

  static_assert(rows % (lanes_m * thread_rows) == 0 && columns % (lanes_n * thread_columns) == 0);
  static_assert(thread_rows % 4 == 0 && thread_columns % 4 == 0 && depth % 8 == 0);
  static_assert(a_loads * threads * 4 == rows * depth && b_loads * threads * 4 == columns * depth);
};

// Shared memory is reached through PTX, which keeps each access where it is written. Left to itself the compiler
// moves them, and then breaks up the runs of multiply-adds that share an operand.

// Hides how a value came about, so that it stays in a register and is not worked out again in the loop.
template <class Value>
__device__ Value settled(Value value) {
  if constexpr (sizeof(Value) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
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

__device__ void load_run(float4& run, const float* from) { run = __ldg(reinterpret_cast<const float4*>(from)); }

// The same for a run that may start anywhere. Elements outside [begin, end) keep their values.
__device__ void load_elements(float4& run, const float* from, int begin, int end) {
  from = settled(from);
  if (begin <= 0 && end > 0) run.x = __ldg(from);
  if (begin <= 1 && end > 1) run.y = __ldg(from + 1);
  if (begin <= 2 && end > 2) run.z = __ldg(from + 2);
  if (begin <= 3 && end > 3) run.w = __ldg(from + 3);
}

// Carries a thread's part of the next K tile from device memory to shared memory, through registers, so that the loads
// are in flight while the current K tile is multiplied.
//
// The loop checks no bounds. Rows and columns beyond the edge repeat the last ones, and their sums are dropped. Where K
// is no multiple of the depth, it is the first K tile that is short, and starts before the matrix does.
template <class T, bool aligned>
class KTileLoader {
 public:
  __device__ KTileLoader(const MatmulOperands& p, Corner corner, int64_t first_step, uint32_t k_tiles)
      : a_to_(settled(k_tiles + a_step(0) * T::a_pitch + a_row(0) * 4)),
        b_to_(settled(k_tiles + T::b_start + b_step(0) * T::b_pitch + b_column() * 4)),
        b_stride_bytes_(p.n * b_steps_per_load * 4),
        a_in_runs_(aligned || p.k % 4 == 0),
        b_in_runs_(aligned || p.n % 4 == 0) {
#pragma unroll
    for (int i = 0; i < a_rows; ++i) a_[i] = p.a + min(corner.top + a_row(i), p.m - 1) * p.k + first_step + a_step(0);
    const int64_t column = min(corner.left + b_column(), (p.n - 1) / 4 * 4);
    b_ = p.b + (first_step + b_step(0)) * p.n + column;
    b_inside_ = count_inside(column, p.n, 4);
    // The shuffle pins the stride to a register. The largest tile's loop is scheduled 4% faster so, and no other's is.
    if (aligned && T::thread_columns == 16) b_stride_bytes_ = __shfl_sync(~0U, b_stride_bytes_, 0);
  }

  // The K tile's first `missing` steps are left as zeros.
  __device__ void load(int missing = 0) {
    const auto a_from = [&](int i) { return a_[i % a_rows] + a_step_offset(i); };
    const auto skipped = [&](int step) { return missing == 0 ? 0 : missing - step; };
    if (a_in_runs_) {
#pragma unroll
      for (int i = 0; i < T::a_loads; ++i) {
        if (skipped(a_step(i)) <= 0) load_run(a_held_[i], a_from(i));
      }
    } else {
#pragma unroll
      for (int i = 0; i < T::a_loads; ++i) load_elements(a_held_[i], a_from(i), skipped(a_step(i)), 4);
    }
#pragma unroll
    for (const float*& row : a_) row += T::depth;
    if (b_in_runs_) {
#pragma unroll
      for (int i = 0; i < T::b_loads; ++i, advance_b()) {
        if (skipped(b_step(i)) <= 0) load_run(b_held_[i], b_);
      }
    } else {
#pragma unroll
      for (int i = 0; i < T::b_loads; ++i, advance_b()) {
        if (skipped(b_step(i)) <= 0) load_elements(b_held_[i], b_, 0, b_inside_);
      }
    }
  }

  __device__ void store(uint32_t k_tile) const {
#pragma unroll
    for (int i = 0; i < T::a_loads; ++i) {
      const uint32_t to = a_to_ + k_tile + a_step_offset(i) * T::a_pitch + a_row_offset(i) * 4;
      write_shared(to, a_held_[i].x);
      write_shared(to + T::a_pitch, a_held_[i].y);
      write_shared(to + 2 * T::a_pitch, a_held_[i].z);
      write_shared(to + 3 * T::a_pitch, a_held_[i].w);
    }
#pragma unroll
    for (int i = 0; i < T::b_loads; ++i) write_shared(b_to_ + k_tile + i * b_steps_per_load * T::b_pitch, b_held_[i]);
  }

 private:
  // Two threads cover 32 bytes of a row of A, which is one memory sector.
  static constexpr int a_rows_per_load = T::threads / 2;
  static constexpr int b_steps_per_load = T::threads * 4 / T::columns;
  static constexpr int a_rows = blocks_for(T::rows, a_rows_per_load);  // that one thread reads from
  static_assert((T::rows % a_rows_per_load == 0 || a_rows_per_load % T::rows == 0) && T::threads * 4 % T::columns == 0);

  __device__ static int a_row_offset(int i) { return i * a_rows_per_load % T::rows; }
  __device__ static int a_step_offset(int i) { return i * a_rows_per_load / T::rows * 8; }
  __device__ static int a_row(int i) { return threadIdx.x / 2 % T::rows + a_row_offset(i); }
  __device__ static int a_step(int i) { return threadIdx.x % 2 * 4 + threadIdx.x / 2 / T::rows * 8 + a_step_offset(i); }
  __device__ static int b_step(int i) { return threadIdx.x * 4 / T::columns + i * b_steps_per_load; }
  __device__ static int b_column() { return threadIdx.x * 4 % T::columns; }

  __device__ void advance_b() {
    b_ = reinterpret_cast<const float*>(reinterpret_cast<const char*>(b_) + b_stride_bytes_);
  }

  const float* a_[a_rows];
  const float* b_;
  uint32_t a_to_, b_to_;
  int64_t b_stride_bytes_;
  bool a_in_runs_, b_in_runs_;
  int b_inside_;
  float4 a_held_[T::a_loads] = {};
  float4 b_held_[T::b_loads] = {};
};

// A block does one work tile, and a thread thread_rows x thread_columns elements of it. `aligned` requires N and K to
// be multiples of 4, and leaves out the code for rows that do not start on 16 bytes.
template <class T, bool aligned>
__global__ void __launch_bounds__(T::threads, T::blocks_per_sm) ffma_kernel(MatmulOperands p, TileSchedule schedule) {
  extern __shared__ float4 shared_memory[];
  const uint32_t k_tiles = shared_address(shared_memory);

  const KTileRange range = k_tiles_of(schedule, blockIdx.x);
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  constexpr int row_gap = T::lanes_m * 4;
  constexpr int column_gap = T::lanes_n * 4;
  // Pairs of neighbouring lanes share a column, which lets the hardware merge their shared-memory reads.
  const int lane_row = lane / (2 * T::lanes_n) * 2 + lane % 2;
  const int lane_column = lane / 2 % T::lanes_n;
  const int first_row = warp / T::warps_n * T::lanes_m * T::thread_rows + lane_row * 4;
  const int first_column = warp % T::warps_n * T::lanes_n * T::thread_columns + lane_column * 4;

  float sums[T::thread_rows][T::thread_columns] = {};
  float a[2][T::thread_rows];
  float b[2][T::thread_columns];
  const uint32_t a_from = settled(k_tiles + first_row * 4);
  const uint32_t b_from = settled(k_tiles + T::b_start + first_column * 4);
  const auto read_step = [&](uint32_t k_tile, int step) {
    read_runs(a[step % 2], a_from + k_tile + step * T::a_pitch, row_gap);
    read_runs(b[step % 2], b_from + k_tile + step * T::b_pitch, column_gap);
  };

  const int64_t first_step = p.k - int64_t{schedule.k_tiles - range.first} * T::depth;
  KTileLoader<T, aligned> loader(p, corner_of(schedule, blockIdx.x), first_step, k_tiles);
  wait_for_previous_kernel();
  loader.load(first_step < 0 ? -first_step : 0);
  loader.store(0);
  __syncthreads();
  int remaining = range.count - 1;
  if (remaining > 0) loader.load();
  read_step(0, 0);

  uint32_t current = 0;  // the offset of one of the two K tiles
#pragma unroll 1
  for (; remaining >= 0; --remaining) {
#pragma unroll
    for (int step = 0; step < T::depth; ++step) {
      // The last step's values are already in registers, so its arithmetic covers the change of K tile.
      if (step == T::depth - 1) {
        current ^= T::buffer_bytes;
        __syncthreads();
      }
      read_step(current, (step + 1) % T::depth);
      // Started near the end of a lap, the loads have all of the next to arrive: the compiler cannot put them off.
      if (step == T::depth - 2) {
        loader.store(current ^ T::buffer_bytes);
        if (remaining > 1) loader.load();
      }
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

  // Worked out afresh, the corner takes no registers during the loop.
  const int work_tile = settled(blockIdx.x);
  const Corner corner = corner_of(schedule, work_tile);
  const bool whole = work_tile < schedule.whole_tiles;
  const int64_t pitch = whole ? p.n : T::columns;
  float* const own = (whole ? p.c + corner.top * p.n + corner.left : partial_of(schedule, work_tile)) +
                     first_row * pitch + first_column;
  const int rows_inside = count_inside(corner.top, p.m, T::rows) - first_row;
  const int columns_inside = count_inside(corner.left, p.n, T::columns) - first_column;
#pragma unroll
  for (int r = 0; r < T::thread_rows; ++r) {
    const int row = r / 4 * row_gap + r % 4;
    if (row >= rows_inside) break;
#pragma unroll
    for (int c = 0; c < T::thread_columns; c += 4) {
      const int column = c / 4 * column_gap;
      float* const to = own + row * pitch + column;
      if (aligned || pitch % 4 == 0) {
        // Adding zero frees the sums from lying in four adjacent registers, which would clash with B's in the loop.
        const float4 run{sums[r][c] + 0.0F, sums[r][c + 1] + 0.0F, sums[r][c + 2] + 0.0F, sums[r][c + 3] + 0.0F};
        if (column < columns_inside) *reinterpret_cast<float4*>(to) = run;
      } else {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (column + i < columns_inside) to[i] = sums[r][c + i];
        }
      }
    }
  }
}

}  // namespace

Launch matmul_ffma(const MatmulOperands& p, int tile, const TileSchedule& schedule) {
  return bind_tile<fp32_tiles.size()>(tile, [&](auto constant) {
    using T = Tile<decltype(constant)::value>;
    // Only the largest tiles are near enough to the peak for a second kernel to pay.
    constexpr bool has_aligned = T::thread_columns >= 8 && T::columns > 64;
    const auto kernel = p.n % 4 == 0 && p.k % 4 == 0 ? ffma_kernel<T, has_aligned> : ffma_kernel<T, false>;
    return bind_overlapping(kernel, {schedule.work_tiles(), T::threads, 2 * T::buffer_bytes}, p, schedule);
  });
}

}  // namespace cudaprobe::kernels
