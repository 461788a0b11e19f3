// Kernels that read one small table over and over, to time the memories inside an SM.
#pragma once

#include "kernels/memory/streams.hpp"

namespace cudaprobe::kernels {

enum class TablePath { shared, shared_words, l1, texture, constant };

// Banks and constant memory serve words; the other paths are fastest with 16 bytes.
constexpr int table_load_bytes(TablePath path) {
  return path == TablePath::shared_words || path == TablePath::constant ? 4 : 16;
}

inline constexpr int64_t table_bytes = 8192;
inline constexpr int table_rows = 16;
inline constexpr int64_t table_block_threads = 256;

// In each lap a thread makes one load in each row. Lane i of a warp reads at (i % addresses) * spacing in the row.
struct TableRead {
  RandomArray table;
  TablePath path;
  int addresses;  // 1 to 32
  int spacing;    // 1, or up to 32 for shared_words
  int laps;
  int64_t threads;              // a multiple of table_block_threads
  uint32_t* sums;               // one for each thread
  cudaTextureObject_t texture;  // over the table, as uint4, for that path
};

// Must come before a read through the constant path.
cudaError_t copy_table_to_constant_memory(const float* table, cudaStream_t stream);

Launch table_read(const TableRead& read);
Launch check_table_read(const TableRead& read, Mismatches* found);

}  // namespace cudaprobe::kernels
