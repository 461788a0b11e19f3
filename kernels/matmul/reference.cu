#include "kernels/matmul/reference.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

constexpr int patch_rows = 8;
constexpr int patch_columns = 4;

template <class Element>
struct Factors {
  const Element* a;
  const Element* b;
  int64_t m;
  int64_t n;
  int64_t k;
};

// A thread computes a small patch of C, which spreads the cost of converting to fp64. Indices past the edge are
// clamped, and their sums dropped.
template <class Element>
__global__ void reference_kernel(Factors<Element> p, double* reference) {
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

template <class Element>
Launch bind_reference(Factors<Element> p, double* reference) {
  return bind_striding(reference_kernel<Element>, blocks_for(p.m, patch_rows) * blocks_for(p.n, patch_columns), p,
                       reference);
}

}  // namespace

Launch matmul_reference(const MatmulOperands& p, double* reference) {
  return bind_reference<float>({p.a, p.b, p.m, p.n, p.k}, reference);
}

Launch matmul_reference(const double* a, const double* b, double* reference, int64_t m, int64_t n, int64_t k) {
  return bind_reference<double>({a, b, m, n, k}, reference);
}

}  // namespace cudaprobe::kernels
