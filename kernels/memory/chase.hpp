// Latency by pointer chase: each load gives the address of the next, so no two overlap.
#pragma once

#include "kernels/launch.hpp"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {

inline constexpr int64_t chase_line_bytes = 128;

// One cycle through all of a buffer's cache lines, in an order that no prefetcher can guess.
struct Chain {
  char* base;
  int64_t lines;

  // The line that is visited at `position`, counted round the cycle.
  __host__ __device__ char* line_at(int64_t position) const {
    int bits = 2;
    while ((int64_t{1} << bits) < lines) ++bits;
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    // Each step permutes the numbers of that many bits. Repeating until one is in range permutes the lines.
    auto line = static_cast<uint64_t>(position % lines);
    do {
      for (uint64_t round = 0; round < 3; ++round) {
        line = (line * (random_word(0, round) | 1) + random_word(1, round)) & mask;
        line ^= line >> (bits / 2);
      }
    } while (line >= static_cast<uint64_t>(lines));  // NOLINT(modernize-use-integer-sign-comparison): C++17
    return base + line * chase_line_bytes;
  }
};

struct ChaseRecord {
  const void* end;
  int64_t nanoseconds;
  int64_t cycles;
};

// Makes each line point to the next.
Launch link_chain(Chain chain);

// Times `hops` loads from `start` on, with the caches as they are after whole laps of the chain.
Launch chase_cached(Chain chain, int64_t start, int hops, ChaseRecord* record);

// The same with loads that no cache may serve.
Launch chase_uncached(Chain chain, int64_t start, int hops, ChaseRecord* record);

}  // namespace cudaprobe::kernels
