// The product in fp64, from code that shares nothing with the kernels it judges.
#pragma once

#include "kernels/matmul.hpp"

namespace cudaprobe::kernels {

// Writes M x N values to `reference`, and leaves C alone.
Launch matmul_reference(const MatmulOperands& operands, double* reference);

Launch check_against_reference(const float* values, const double* reference, int64_t count, double tolerance,
                               Mismatches* found);

}  // namespace cudaprobe::kernels
