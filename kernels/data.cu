#include "kernels/data.hpp"

#include "kernels/common.cuh"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {
namespace {

__global__ void fill_random_kernel(float* values, int64_t count, uint64_t seed) {
  for (int64_t i = global_thread(); i < count; i += grid_threads()) values[i] = random_float(seed, i);
}

__global__ void fill_pattern_kernel(uint8_t* data, int64_t bytes, uint64_t seed) {
  for (int64_t i = global_thread(); i < bytes / 8; i += grid_threads()) {
    reinterpret_cast<uint64_t*>(data)[i] = pattern_word(seed, i);
  }
  const int64_t tail = bytes / 8 * 8 + global_thread();
  if (tail < bytes) data[tail] = pattern_byte(seed, tail);
}

struct WordMatchesPattern {
  const uint8_t* data;
  int64_t bytes;
  uint64_t seed;

  __device__ bool operator()(int64_t word) const {
    if (word < bytes / 8) return reinterpret_cast<const uint64_t*>(data)[word] == pattern_word(seed, word);
    for (int64_t i = word * 8; i < bytes; ++i) {
      if (data[i] != pattern_byte(seed, i)) return false;
    }
    return true;
  }
};

struct RowWordMatchesPattern {
  const uint64_t* words;
  int64_t row_words;
  int64_t pitch_words;
  uint64_t seed;

  __device__ bool operator()(int64_t word) const {
    return words[word / row_words * pitch_words + word % row_words] == pattern_word(seed, word);
  }
};

// A thread copies 16 bytes. Bytes: 2 per byte.
__global__ void copy_bytes_kernel(uint8_t* __restrict__ to, const uint8_t* __restrict__ from, int64_t bytes) {
  const int64_t first = global_thread() * 16;
  if (first + 16 <= bytes) {
    *reinterpret_cast<uint4*>(to + first) = *reinterpret_cast<const uint4*>(from + first);
  } else {
    for (int64_t i = first; i < bytes; ++i) to[i] = from[i];
  }
}

}  // namespace

Launch fill_random(float* values, int64_t count, uint64_t seed) {
  return bind_striding(fill_random_kernel, count, values, count, seed);
}

Launch fill_pattern(void* data, int64_t bytes, uint64_t seed) {
  return bind_striding(fill_pattern_kernel, bytes / 8, static_cast<uint8_t*>(data), bytes, seed);
}

Launch check_pattern(const void* data, int64_t bytes, uint64_t seed, Mismatches* found) {
  return bind_check(blocks_for(bytes, 8), WordMatchesPattern{static_cast<const uint8_t*>(data), bytes, seed}, found);
}

Launch check_pitched_pattern(const void* data, int64_t row_bytes, int64_t pitch, int64_t rows, uint64_t seed,
                             Mismatches* found) {
  return bind_check(row_bytes / 8 * rows,
                    RowWordMatchesPattern{static_cast<const uint64_t*>(data), row_bytes / 8, pitch / 8, seed}, found);
}

Launch copy_bytes(void* to, const void* from, int64_t bytes) {
  constexpr int64_t threads = 256;
  return bind_kernel(copy_bytes_kernel, {blocks_for(bytes, threads * 16), 1, 1}, {threads, 1, 1}, 0,
                     static_cast<uint8_t*>(to), static_cast<const uint8_t*>(from), bytes);
}

}  // namespace cudaprobe::kernels
