#include "kernels/memory/streams.hpp"

#include "kernels/memory/sums.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int block_threads = 256;
constexpr int loads_per_thread = stream_loads_per_warp / 32;
static_assert(block_threads * loads_per_thread == stream_loads_per_block);

// A thread has eight loads in flight. Later blocks start the array again. Bytes: load_bytes per load.
template <class Load>
__global__ void __launch_bounds__(block_threads) stream_read_kernel(StreamRead p, unsigned blocks_per_lap) {
  const int64_t first = blockIdx.x % blocks_per_lap * stream_loads_per_block + threadIdx.x;
  const Load* const from = reinterpret_cast<const Load*>(p.array.values) + first * p.stride;
  Load loaded[loads_per_thread];
#pragma unroll
  for (int i = 0; i < loads_per_thread; ++i) loaded[i] = __ldcg(from + i * block_threads * p.stride);
  uint32_t sum = 0;
#pragma unroll
  for (const Load& one : loaded) sum += sum_of(one);
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) p.sums[global_thread() / 32] = sum;
}

struct WarpSumIsRight {
  StreamRead p;

  __device__ bool operator()(int64_t warp) const {
    constexpr int warps = block_threads / 32;
    const int64_t first = warp / warps * stream_loads_per_block % p.loads + warp % warps * 32;
    uint32_t sum = 0;
#pragma unroll 1
    for (int i = 0; i < stream_loads_per_warp; ++i) {
      sum += expected_sum(p.array.seed, (first + i / 32 * block_threads + i % 32) * p.stride, p.load_bytes);
    }
    return p.sums[warp] == sum;
  }
};

// One hash for 16 bytes, so that arithmetic does not set the pace.
__device__ ulonglong2 written_bits(int64_t index) {
  const uint64_t word = pattern_word(0, index);
  return {word, word << 24 | word >> 40};
}

// A thread writes 16 bytes.
__global__ void stream_write_kernel(ulonglong2* to, int64_t count) {
  const int64_t i = global_thread();
  if (i < count) to[i] = written_bits(i);
}

struct WrittenBitsAreRight {
  const ulonglong2* written;

  __device__ bool operator()(int64_t i) const {
    const ulonglong2 expected = written_bits(i);
    return written[i].x == expected.x && written[i].y == expected.y;
  }
};

struct CopyIsRight {
  uint64_t seed;
  const float* copy;

  __device__ bool operator()(int64_t i) const { return copy[i] == random_float(seed, i); }
};

}  // namespace

Launch stream_read(const StreamRead& read) {
  const int64_t blocks_per_lap = read.loads / stream_loads_per_block;
  return bind_kernel(read.load_bytes == 16 ? stream_read_kernel<uint4> : stream_read_kernel<uint32_t>,
                     {blocks_per_lap * read.laps, 1, 1}, {block_threads, 1, 1}, 0, read,
                     static_cast<unsigned>(blocks_per_lap));
}

Launch check_stream_read(const StreamRead& read, Mismatches* found) {
  return bind_check(read.warps(), WarpSumIsRight{read}, found);
}

Launch stream_write(void* to, int64_t bytes) {
  return bind_kernel(stream_write_kernel, {blocks_for(bytes / 16, block_threads), 1, 1}, {block_threads, 1, 1}, 0,
                     static_cast<ulonglong2*>(to), bytes / 16);
}

Launch check_stream_write(const void* written, int64_t bytes, Mismatches* found) {
  return bind_check(bytes / 16, WrittenBitsAreRight{static_cast<const ulonglong2*>(written)}, found);
}

Launch check_copy_of(RandomArray original, const float* copy, int64_t count, Mismatches* found) {
  return bind_check(count, CopyIsRight{original.seed, copy}, found);
}

}  // namespace cudaprobe::kernels
