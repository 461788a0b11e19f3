#include "kernels/memory_pattern.hpp"

#include "kernels/common.cuh"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {
namespace {

__device__ uint64_t expected_word(const PatternSpan& span, int64_t i) {
  const uint64_t word = random_word(span.pass / 2, span.first_word + i);
  return span.pass % 2 == 0 ? word : ~word;
}

__global__ void write_pattern_kernel(PatternSpan span) {
  for (int64_t i = global_thread(); i < span.count; i += grid_threads()) span.words[i] = expected_word(span, i);
}

struct WordIsAsWritten {
  PatternSpan span;

  __device__ bool operator()(int64_t i) const { return span.words[i] == expected_word(span, i); }
};

}  // namespace

Launch write_memory_pattern(const PatternSpan& span) { return bind_striding(write_pattern_kernel, span.count, span); }

Launch check_memory_pattern(const PatternSpan& span, Mismatches* found) {
  return bind_check(span.count, WordIsAsWritten{span}, found);
}

}  // namespace cudaprobe::kernels
