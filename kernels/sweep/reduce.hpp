// The first pass of a sum: each block leaves one partial sum. Reads 4 bytes per element.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

struct ReduceArrays {
  const float* in;
  float* partial_sums;  // one for each block of the launch
  int64_t count;
};

Launch reduce(const ReduceArrays& arrays, int64_t threads);

// Checks every partial sum against fp64.
Launch check_reduce(const ReduceArrays& arrays, int64_t threads, Mismatches* found);

}  // namespace cudaprobe::kernels
