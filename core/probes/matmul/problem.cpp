#include "probes/matmul/problem.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/matmul/data.hpp"
#include "kernels/matmul/reference.hpp"

namespace cudaprobe {
namespace {

using kernels::Dtype;

double matrix_bytes(int64_t rows, int64_t columns, Dtype type) {
  return static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(element_bytes(type));
}

kernels::Tolerance matmul_tolerance(Dtype type, double k) {
  // With inputs in [-1, 1], partial sums grow as sqrt(K) and so do their K rounding errors together, which makes the
  // error grow as K. This bound leaves a margin of about four, and still rejects TF32 at the usual sizes.
  const double rounded = 0x1p-21 * k;
  if (type == Dtype::fp32) return {rounded};
  if (type == Dtype::fp64) return {rounded * 0x1p-29};
  // Tensor cores truncate, so their errors do not cancel.
  const double truncated = rounded * std::max(2.0, std::sqrt(k) / 16);
  // The relative part is the rounding of C: half a unit in its last place.
  if (type == Dtype::tf32) return {truncated};
  if (type == Dtype::fp16) return {truncated, 0x1p-11};
  if (type == Dtype::bf16) return {truncated, 0x1p-8};
  // fp8 products are summed with some 14 bits, and moved to fp32 every so often.
  return {truncated + 0x1p-9 * std::sqrt(k), 0x1p-8};
}

}  // namespace

MatmulProblem::MatmulProblem(Gpu& gpu, int64_t m, int64_t n, int64_t k, Dtype type)
    : a_(Buffer::device(m * k * element_bytes(type))),
      b_(Buffer::device(k * n * element_bytes(type))),
      c_(Buffer::device(m * n * element_bytes(product_type(type)))),
      reference_(Buffer::device(m * n * 8)),
      operands_{a_.data(), b_.data(), c_.data(), m, n, k, type} {
  gpu.enqueue(kernels::fill_matrix(a_.data(), type, m * k, 1));
  gpu.enqueue(kernels::fill_matrix(b_.data(), type, k * n, 2));
  if (type == Dtype::fp32) {
    gpu.enqueue(kernels::matmul_reference(operands(), reference_.data<double>()));
    return;
  }
  const Buffer wide_a = Buffer::device(m * k * 8);
  const Buffer wide_b = Buffer::device(k * n * 8);
  gpu.enqueue(kernels::widen_matrix(wide_a.data<double>(), a_.data(), type, m, k, /*transpose=*/false));
  gpu.enqueue(kernels::widen_matrix(wide_b.data<double>(), b_.data(), type, n, k, /*transpose=*/true));
  gpu.enqueue(
      kernels::matmul_reference(wide_a.data<double>(), wide_b.data<double>(), reference_.data<double>(), m, n, k));
  gpu.synchronize();
}

std::shared_ptr<MatmulProblem> MatmulProblem::shared(Gpu& gpu, int64_t m, int64_t n, int64_t k, Dtype type) {
  return gpu.shared<MatmulProblem>(fmt::format("matmul {} {}x{}x{}", name_of(type), m, n, k), [&] {
    const double for_reference = type == Dtype::fp32 ? matrix_bytes(m, n, Dtype::fp64) : bytes(m, n, k, Dtype::fp64);
    require_device_memory(bytes(m, n, k, type) + for_reference);
    return MatmulProblem(gpu, m, n, k, type);
  });
}

double MatmulProblem::flops(int64_t m, int64_t n, int64_t k) {
  return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

double MatmulProblem::bytes(int64_t m, int64_t n, int64_t k, Dtype type) {
  return matrix_bytes(m, k, type) + matrix_bytes(k, n, type) + matrix_bytes(m, n, product_type(type));
}

kernels::MatmulOperands MatmulProblem::operands() const {
  return {a_.data<float>(), b_.data<float>(), c_.data<float>(), operands_.m, operands_.n, operands_.k};
}

Check MatmulProblem::verify(const Gpu& gpu) const {
  return gpu.check("elements", [&](kernels::Mismatches* found) {
    return kernels::check_matrix(operands_.c, product_type(operands_.type), reference_.data<double>(),
                                 operands_.m * operands_.n,
                                 matmul_tolerance(operands_.type, static_cast<double>(operands_.k)), found);
  });
}

}  // namespace cudaprobe
