// A kernel whose warps split over several branches of equal cost.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

inline constexpr int divergence_steps = 1024;
inline constexpr int divergence_flops_per_element = 2 * divergence_steps;

// `paths` is a power of two up to 32.
Launch diverge(const float* in, float* out, int64_t count, int paths, int64_t threads);

Launch check_divergence(const float* in, const float* out, int64_t count, int paths, Mismatches* found);

}  // namespace cudaprobe::kernels
