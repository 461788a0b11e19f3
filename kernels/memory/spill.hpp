// One piece of arithmetic, compiled with enough registers and with too few.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

inline constexpr int spill_values = 80;
inline constexpr int spill_steps = 256;
inline constexpr int64_t spill_flops_per_element = 2 * spill_values * spill_steps;

// The most registers that a thread may have, in each of the two builds.
inline constexpr int64_t roomy_register_limit = 255;
inline constexpr int64_t tight_register_limit = 64;

Launch many_values(const float* in, float* out, int64_t count, int64_t register_limit);
Launch check_many_values(const float* in, const float* out, int64_t count, Mismatches* found);

}  // namespace cudaprobe::kernels
