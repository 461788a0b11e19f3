// cuBLAS, opened on first use, as the yardstick for our own matmul.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cuda/handles.hpp"
#include "kernels/matmul/fp32.hpp"
#include "kernels/matmul/types.hpp"

struct cublasContext;

namespace cudaprobe {

class Cublas {
 public:
  // Throws a Refusal that skips the case when the library is missing.
  explicit Cublas(cudaStream_t stream);

  // "cuBLAS 13.1.0"
  std::string version() const;

  // In true fp32: TF32 is never allowed.
  void multiply(const kernels::MatmulOperands& operands) const;

  // Chooses cuBLAS's kernel for any other type, and returns the call that runs it, valid while this object lives.
  // Throws a Refusal that skips the case when it has none.
  std::function<void()> prepare(const kernels::TensorOperands& operands) const;

 private:
  cudaStream_t stream_;
  Buffer workspace_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace cudaprobe
