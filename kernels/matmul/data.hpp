// Makes and checks matrices of any type.
#pragma once

#include "kernels/launch.hpp"
#include "kernels/matmul/types.hpp"

namespace cudaprobe::kernels {

// Uniform in [-1, 1], with every mantissa bit of the type in use.
Launch fill_matrix(void* values, Dtype type, int64_t count, uint64_t seed);

// Converts a row-major matrix to fp64, which is exact, and transposes it if asked.
Launch widen_matrix(double* to, const void* from, Dtype type, int64_t rows, int64_t columns, bool transpose);

// A value may differ from its reference by absolute + relative * |reference|.
struct Tolerance {
  double absolute;
  double relative = 0;
};

Launch check_matrix(const void* values, Dtype type, const double* reference, int64_t count, Tolerance tolerance,
                    Mismatches* found);

}  // namespace cudaprobe::kernels
