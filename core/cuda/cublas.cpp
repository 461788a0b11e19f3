#include "cuda/cublas.hpp"

#include <cublas_v2.h>
#include <fmt/format.h>

#include "cuda/shared_library.hpp"
#include "run/case.hpp"

#define CUBLAS_CALL(function, ...) check_cublas(CUDAPROBE_REQUIRE(cublas_library(), function)(__VA_ARGS__), #function)

namespace cudaprobe {
namespace {

const SharedLibrary& cublas_library() {
  static const SharedLibrary library(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR), toolkit_library_folders());
  return library;
}

void check_cublas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("{}: {} (cuBLAS status {})", call,
                                                CUDAPROBE_REQUIRE(cublas_library(), cublasGetStatusString)(status),
                                                static_cast<int>(status)));
}

}  // namespace

Cublas::Cublas(cudaStream_t stream) {
  // The size that NVIDIA recommends from Hopper on; earlier GPUs need less.
  constexpr int64_t workspace_bytes = 32 << 20;
  const auto destroy = CUDAPROBE_REQUIRE(cublas_library(), cublasDestroy);
  require_device_memory(workspace_bytes);
  workspace_ = Buffer::device(workspace_bytes);
  cublasHandle_t handle = nullptr;
  CUBLAS_CALL(cublasCreate, &handle);
  handle_.reset(handle, destroy);
  // In this order: setting the stream discards the workspace.
  CUBLAS_CALL(cublasSetStream, handle, stream);
  CUBLAS_CALL(cublasSetWorkspace, handle, workspace_.data(), workspace_bytes);
  CUBLAS_CALL(cublasSetMathMode, handle, CUBLAS_DEFAULT_MATH);
}

std::string Cublas::version() const {
  int version = 0;
  CUBLAS_CALL(cublasGetVersion, handle_.get(), &version);
  return fmt::format("cuBLAS {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void Cublas::multiply(const kernels::MatmulOperands& operands) const {
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major, where the same memory holds the transposes: C' = B' * A'.
  CUBLAS_CALL(cublasSgemm_64, handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, operands.n, operands.m, operands.k, &one,
              operands.b, operands.n, operands.a, operands.k, &zero, operands.c, operands.n);
}

}  // namespace cudaprobe
