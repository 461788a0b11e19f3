#include "kernels/memory/tables.hpp"

#include "kernels/memory/sums.cuh"

namespace cudaprobe::kernels {
namespace {

__constant__ uint32_t constant_table[table_bytes / 4];

// Loads from one row to the next. Constant memory's rows overlap, so that they stay within its 2 KiB first cache.
constexpr int warp_pitch = 32;
constexpr int constant_pitch = 16;

template <class Load>
struct ThroughShared {
  static constexpr int pitch = warp_pitch;
  const Load* table;

  __device__ explicit ThroughShared(const TableRead& p) {
    constexpr int count = table_bytes / sizeof(Load);
    __shared__ Load copy[count];
    for (int i = threadIdx.x; i < count; i += table_block_threads)
      copy[i] = reinterpret_cast<const Load*>(p.table.values)[i];
    __syncthreads();
    table = copy;
  }
  __device__ Load operator[](int i) const { return table[i]; }
};

struct ThroughL1 {
  static constexpr int pitch = warp_pitch;
  const uint4* table;

  __device__ explicit ThroughL1(const TableRead& p) : table(reinterpret_cast<const uint4*>(p.table.values)) {}
  __device__ uint4 operator[](int i) const { return __ldca(table + i); }
};

struct ThroughTexture {
  static constexpr int pitch = warp_pitch;
  cudaTextureObject_t texture;

  __device__ explicit ThroughTexture(const TableRead& p) : texture(p.texture) {}
  __device__ uint4 operator[](int i) const { return tex1Dfetch<uint4>(texture, i); }
};

struct ThroughConstant {
  static constexpr int pitch = constant_pitch;

  __device__ explicit ThroughConstant(const TableRead& /*p*/) {}
  __device__ uint32_t operator[](int i) const { return constant_table[i]; }
};

__device__ int place_in_row(const TableRead& p, int lane) { return lane % p.addresses * p.spacing; }

// A thread adds up its place in every row, lap after lap. `drift` is zero, but the compiler cannot know that, so it
// must load again in each lap. Bytes: one load per row, lap and thread.
template <class Path>
__global__ void __launch_bounds__(table_block_threads) table_read_kernel(TableRead p, int drift) {
  const Path table(p);
  int place = place_in_row(p, threadIdx.x % 32);
  uint32_t sum = 0;
#pragma unroll 1
  for (int lap = 0; lap < p.laps; ++lap, place += drift) {
#pragma unroll
    for (int row = 0; row < table_rows; ++row) sum += sum_of(table[place + row * Path::pitch]);
  }
  p.sums[global_thread()] = sum;
}

struct ThreadSumIsRight {
  TableRead p;
  int pitch;
  int load_bytes;

  __device__ bool operator()(int64_t thread) const {
    uint32_t lap = 0;
#pragma unroll 1
    for (int row = 0; row < table_rows; ++row) {
      lap += expected_sum(p.table.seed, place_in_row(p, thread % 32) + row * pitch, load_bytes);
    }
    return p.sums[thread] == lap * p.laps;
  }
};

}  // namespace

cudaError_t copy_table_to_constant_memory(const float* table, cudaStream_t stream) {
  return cudaMemcpyToSymbolAsync(constant_table, table, table_bytes, 0, cudaMemcpyDeviceToDevice, stream);
}

Launch table_read(const TableRead& read) {
  const auto kernel = read.path == TablePath::shared         ? table_read_kernel<ThroughShared<uint4>>
                      : read.path == TablePath::shared_words ? table_read_kernel<ThroughShared<uint32_t>>
                      : read.path == TablePath::l1           ? table_read_kernel<ThroughL1>
                      : read.path == TablePath::texture      ? table_read_kernel<ThroughTexture>
                                                             : table_read_kernel<ThroughConstant>;
  return bind_kernel(kernel, {read.threads / table_block_threads, 1, 1}, {table_block_threads, 1, 1}, 0, read, 0);
}

Launch check_table_read(const TableRead& read, Mismatches* found) {
  const int pitch = read.path == TablePath::constant ? constant_pitch : warp_pitch;
  return bind_check(read.threads, ThreadSumIsRight{read, pitch, table_load_bytes(read.path)}, found);
}

}  // namespace cudaprobe::kernels
