// cuBLAS, opened on first use, as the yardstick for our own matmul.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/handles.hpp"
#include "kernels/matmul/types.hpp"

struct cublasContext;

namespace cudaprobe {

class Cublas {
 public:
  // Throws a Refusal that skips the case when the library is missing.
  explicit Cublas(cudaStream_t stream);

  // Loads the library and what it needs for such a product, which takes a tenth of a second or two, and starts no work
  // on the GPU. Any thread may call it. Only the operands' sizes and type are read.
  static void preload(const kernels::TensorOperands& operands);

  // "cuBLAS 13.1.0"
  std::string version() const;

  // Calls that each start the product in one of cuBLAS's ways: cuBLASLt's first eight heuristics, and in fp32 also
  // cublasSgemm. fp32 never uses TF32, and its B is K x N. Each call has run once, and is valid while this object
  // lives. Throws a Refusal that skips the case when there is none.
  std::vector<std::function<void()>> candidates(const kernels::TensorOperands& operands) const;

 private:
  std::vector<std::function<void()>> heuristics(const kernels::TensorOperands& operands) const;

  cudaStream_t stream_;
  Buffer workspace_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace cudaprobe
