#include "kernels/matmul_reference.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int patch_rows = 8;
constexpr int patch_columns = 4;

// A thread computes a small patch of C, which spreads the cost of converting to fp64. Indices past the edge are
// clamped, and their sums dropped.
__global__ void reference_kernel(MatmulOperands p, double* reference) {
  const int64_t across = blocks_for(p.n, patch_columns);
  for (int64_t patch = global_thread(); patch < blocks_for(p.m, patch_rows) * across; patch += grid_threads()) {
    const int64_t top = patch / across * patch_rows;
    const int64_t left = patch % across;
    double sums[patch_rows][patch_columns] = {};
    for (int64_t i = 0; i < p.k; ++i) {
      double b[patch_columns];
      for (int c = 0; c < patch_columns; ++c) b[c] = p.b[i * p.n + min(left + c * across, p.n - 1)];
      for (int r = 0; r < patch_rows; ++r) {
        const double a = p.a[min(top + r, p.m - 1) * p.k + i];
        for (int c = 0; c < patch_columns; ++c) sums[r][c] += a * b[c];
      }
    }
    for (int r = 0; r < patch_rows; ++r) {
      for (int c = 0; c < patch_columns; ++c) {
        if (top + r < p.m && left + c * across < p.n) reference[(top + r) * p.n + left + c * across] = sums[r][c];
      }
    }
  }
}

struct ValueIsNearReference {
  const float* values;
  const double* reference;
  double tolerance;

  __device__ bool operator()(int64_t i) const { return within(values[i], reference[i], tolerance); }
};

}  // namespace

Launch matmul_reference(const MatmulOperands& operands, double* reference) {
  const int64_t patches = blocks_for(operands.m, patch_rows) * blocks_for(operands.n, patch_columns);
  return bind_striding(reference_kernel, patches, operands, reference);
}

Launch check_against_reference(const float* values, const double* reference, int64_t count, double tolerance,
                               Mismatches* found) {
  return bind_check(count, ValueIsNearReference{values, reference, tolerance}, found);
}

}  // namespace cudaprobe::kernels
