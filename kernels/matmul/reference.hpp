// The product in fp64, from code that shares nothing with the kernels it judges.
#pragma once

#include "kernels/matmul/fp32.hpp"

namespace cudaprobe::kernels {

// Writes M x N values to `reference`, and leaves C alone.
Launch matmul_reference(const MatmulOperands& operands, double* reference);

// The same for row-major inputs in fp64.
Launch matmul_reference(const double* a, const double* b, double* reference, int64_t m, int64_t n, int64_t k);

}  // namespace cudaprobe::kernels
