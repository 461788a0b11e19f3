// Random operands with their fp64 product, shared by every kernel that multiplies them.
#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "kernels/matmul/fp32.hpp"
#include "kernels/matmul/types.hpp"

namespace cudaprobe {

class MatmulProblem {
 public:
  using Dtype = kernels::Dtype;

  // Throws a Refusal when it does not fit.
  static std::shared_ptr<MatmulProblem> shared(Gpu& gpu, int64_t m, int64_t n, int64_t k, Dtype type = Dtype::fp32);

  static double flops(int64_t m, int64_t n, int64_t k);
  // Of A, B and C.
  static double bytes(int64_t m, int64_t n, int64_t k, Dtype type = Dtype::fp32);

  // For fp32.
  kernels::MatmulOperands operands() const;
  // For any type. In fp32, B is not transposed.
  const kernels::TensorOperands& tensor_operands() const { return operands_; }
  const Buffer& product() const { return c_; }

  // Compares every element of C with the reference.
  Check verify(const Gpu& gpu) const;

 private:
  MatmulProblem(Gpu& gpu, int64_t m, int64_t n, int64_t k, Dtype type);

  Buffer a_;
  Buffer b_;
  Buffer c_;
  Buffer reference_;
  kernels::TensorOperands operands_;
};

}  // namespace cudaprobe
