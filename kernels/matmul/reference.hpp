// The product in fp64, from code that shares nothing with the kernels it judges.
#pragma once

#include <vector>

#include "kernels/matmul/fp32.hpp"

namespace cudaprobe::kernels {

// What one launch adds: some steps along K, to some of the patches into which C is cut.
struct ReferencePart {
  int64_t first_patch;
  int64_t patches;
  int64_t first_step;
  int64_t steps;
};

inline constexpr int reference_patch_rows = 8;
inline constexpr int reference_patch_columns = 4;

// Most GPUs are slow in fp64, and a display's watchdog ends a kernel after a few seconds. So no part has over 2^33
// multiply-adds, a third of a second at 50 GFLOP/s, nor over 2048 steps.
std::vector<ReferencePart> reference_parts(int64_t m, int64_t n, int64_t k);

// Writes M x N values to `reference`, in a launch for each part, and leaves C alone.
Launch matmul_reference(const MatmulOperands& operands, double* reference);

// The same for row-major inputs in fp64.
Launch matmul_reference(const double* a, const double* b, double* reference, int64_t m, int64_t n, int64_t k);

}  // namespace cudaprobe::kernels
