#include "kernels/matmul/reference.hpp"

#include "kernels/common.cuh"
#include "kernels/matmul/passes.hpp"

namespace cudaprobe::kernels {
namespace {

constexpr int patch_rows = reference_patch_rows;
constexpr int patch_columns = reference_patch_columns;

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
__global__ void reference_kernel(Factors<Element> p, ReferencePart part, double* reference) {
  const int64_t across = blocks_for(p.n, patch_columns);
  for (int64_t index = global_thread(); index < part.patches; index += grid_threads()) {
    const int64_t top = (part.first_patch + index) / across * patch_rows;
    const int64_t left = (part.first_patch + index) % across;
    double sums[patch_rows][patch_columns] = {};
    for (int64_t i = part.first_step; i < part.first_step + part.steps; ++i) {
      double b[patch_columns];
      for (int c = 0; c < patch_columns; ++c) b[c] = p.b[i * p.n + min(left + c * across, p.n - 1)];
      for (int r = 0; r < patch_rows; ++r) {
        const double a = p.a[min(top + r, p.m - 1) * p.k + i];
        for (int c = 0; c < patch_columns; ++c) sums[r][c] += a * b[c];
      }
    }
    for (int r = 0; r < patch_rows; ++r) {
      for (int c = 0; c < patch_columns; ++c) {
        if (top + r >= p.m || left + c * across >= p.n) continue;
        double& total = reference[(top + r) * p.n + left + c * across];
        total = part.first_step == 0 ? sums[r][c] : total + sums[r][c];
      }
    }
  }
}

template <class Element>
Launch bind_reference(Factors<Element> p, double* reference) {
  std::vector<Launch> passes;
  for (const ReferencePart& part : reference_parts(p.m, p.n, p.k)) {
    passes.push_back(bind_striding(reference_kernel<Element>, part.patches, p, part, reference));
  }
  Launch launch = passes.front();
  launch.enqueue = in_turn(std::move(passes));
  return launch;
}

}  // namespace

std::vector<ReferencePart> reference_parts(int64_t m, int64_t n, int64_t k) {
  constexpr int64_t most_multiply_adds = int64_t{1} << 33;
  const int64_t most_steps = std::min<int64_t>(k, 2048);
  const int64_t most_patches = most_multiply_adds / (most_steps * patch_rows * patch_columns);
  const int64_t patches = blocks_for(m, patch_rows) * blocks_for(n, patch_columns);
  std::vector<ReferencePart> parts;
  for (int64_t patch = 0; patch < patches; patch += most_patches) {
    for (int64_t step = 0; step < k; step += most_steps) {
      parts.push_back({patch, std::min(most_patches, patches - patch), step, std::min(most_steps, k - step)});
    }
  }
  return parts;
}

Launch matmul_reference(const MatmulOperands& p, double* reference) {
  return bind_reference<float>({p.a, p.b, p.m, p.n, p.k}, reference);
}

Launch matmul_reference(const double* a, const double* b, double* reference, int64_t m, int64_t n, int64_t k) {
  return bind_reference<double>({a, b, m, n, k}, reference);
}

}  // namespace cudaprobe::kernels
