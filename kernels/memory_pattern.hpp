// Writes and checks the patterns of the memory test.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// A word's value follows from its place in the whole test, so that two addresses that share a cell show as well. An
// odd pass writes the complement of the pass before it, so that every bit holds both states.
struct PatternSpan {
  uint64_t* words;
  int64_t count;
  int64_t first_word;
  int pass;
};

Launch write_memory_pattern(const PatternSpan& span);
Launch check_memory_pattern(const PatternSpan& span, Mismatches* found);

}  // namespace cudaprobe::kernels
