// A kernel limited by arithmetic alone.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

inline constexpr int fma_chains = 8;
inline constexpr int fma_steps = 512;
inline constexpr int fma_flops_per_element = 2 * fma_chains * fma_steps;

Launch fma_chain(const float* in, float* out, int64_t count, int64_t threads);

// Checks against the recurrence's closed form in fp64.
Launch check_fma_chain(const float* in, const float* out, int64_t count, Mismatches* found);

}  // namespace cudaprobe::kernels
