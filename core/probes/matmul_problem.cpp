#include "probes/matmul_problem.hpp"

#include <fmt/format.h>

#include "kernels/data.hpp"
#include "kernels/matmul_reference.hpp"

namespace cudaprobe {

MatmulProblem::MatmulProblem(Gpu& gpu, int64_t m, int64_t n, int64_t k)
    : a_(Buffer::device(m * k * 4)),
      b_(Buffer::device(k * n * 4)),
      c_(Buffer::device(m * n * 4)),
      reference_(Buffer::device(m * n * 8)),
      operands_{a_.data<float>(), b_.data<float>(), c_.data<float>(), m, n, k} {
  gpu.enqueue(kernels::fill_random(a_.data<float>(), m * k, 1));
  gpu.enqueue(kernels::fill_random(b_.data<float>(), k * n, 2));
  gpu.enqueue(kernels::matmul_reference(operands_, reference_.data<double>()));
}

std::shared_ptr<MatmulProblem> MatmulProblem::shared(Gpu& gpu, int64_t m, int64_t n, int64_t k) {
  return gpu.shared<MatmulProblem>(fmt::format("matmul {}x{}x{}", m, n, k), [&] {
    require_device_memory(bytes(m, n, k) + 8 * static_cast<double>(m) * static_cast<double>(n));
    return MatmulProblem(gpu, m, n, k);
  });
}

double MatmulProblem::flops(int64_t m, int64_t n, int64_t k) {
  return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

double MatmulProblem::bytes(int64_t m, int64_t n, int64_t k) {
  const auto elements = [](int64_t rows, int64_t columns) {
    return static_cast<double>(rows) * static_cast<double>(columns);
  };
  return 4 * (elements(m, k) + elements(k, n) + elements(m, n));
}

Check MatmulProblem::verify(const Gpu& gpu) const {
  // With inputs in [-1, 1), partial sums grow as sqrt(K) and so do their K rounding errors together, which makes the
  // error grow as K. This bound leaves a margin of about four, and still rejects TF32 at the usual sizes.
  const double tolerance = 0x1p-21 * static_cast<double>(operands_.k);
  return gpu.check("elements", [&](kernels::Mismatches* found) {
    return kernels::check_against_reference(operands_.c, reference_.data<double>(), operands_.m * operands_.n,
                                            tolerance, found);
  });
}

}  // namespace cudaprobe
