#include "cuda/cublas.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <fmt/format.h>

#include "cuda/toolkit_library.hpp"
#include "run/case.hpp"

#define CUBLAS_CALL(function, ...) check_cublas(CUDAPROBE_REQUIRE(cublas_library(), function)(__VA_ARGS__), #function)

namespace cudaprobe {
namespace {

// The size that NVIDIA recommends from Hopper on; earlier GPUs need less.
constexpr int64_t workspace_bytes = 32 << 20;

// It also yields the functions of cuBLASLt, on which it depends.
const SharedLibrary& cublas_library() {
  static const SharedLibrary library = open_toolkit_library(toolkit_cublas);
  return library;
}

void check_cublas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("{}: {} (cuBLAS status {})", call,
                                                CUDAPROBE_REQUIRE(cublas_library(), cublasGetStatusString)(status),
                                                static_cast<int>(status)));
}

cudaDataType_t cublas_type(kernels::Dtype type) {
  using enum kernels::Dtype;
  return type == bf16   ? CUDA_R_16BF
         : type == fp16 ? CUDA_R_16F
         : type == fp8  ? CUDA_R_8F_E4M3
         : type == fp64 ? CUDA_R_64F
                        : CUDA_R_32F;
}

// Column-major, without padding.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> cublas_layout(kernels::Dtype type, int64_t rows, int64_t columns) {
  cublasLtMatrixLayout_t layout = nullptr;
  CUBLAS_CALL(cublasLtMatrixLayoutCreate, &layout, cublas_type(type), rows, columns, rows);
  return {layout, CUDAPROBE_REQUIRE(cublas_library(), cublasLtMatrixLayoutDestroy)};
}

std::shared_ptr<cublasLtMatmulDescOpaque_t> cublas_operation(kernels::Dtype type) {
  using enum kernels::Dtype;
  const cublasComputeType_t compute = type == fp64   ? CUBLAS_COMPUTE_64F
                                      : type == tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                     : CUBLAS_COMPUTE_32F;
  cublasLtMatmulDesc_t created = nullptr;
  CUBLAS_CALL(cublasLtMatmulDescCreate, &created, compute, type == fp64 ? CUDA_R_64F : CUDA_R_32F);
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation(created,
                                                        CUDAPROBE_REQUIRE(cublas_library(), cublasLtMatmulDescDestroy));
  const cublasOperation_t transpose = type == fp32 ? CUBLAS_OP_N : CUBLAS_OP_T;
  CUBLAS_CALL(cublasLtMatmulDescSetAttribute, created, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof(transpose));
  return operation;
}

std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> cublas_preference() {
  const uint64_t most_bytes = workspace_bytes;
  cublasLtMatmulPreference_t created = nullptr;
  CUBLAS_CALL(cublasLtMatmulPreferenceCreate, &created);
  std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference(
      created, CUDAPROBE_REQUIRE(cublas_library(), cublasLtMatmulPreferenceDestroy));
  CUBLAS_CALL(cublasLtMatmulPreferenceSetAttribute, created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &most_bytes,
              sizeof(most_bytes));
  // A kernel that splits K must also add the parts in full precision.
  const uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  CUBLAS_CALL(cublasLtMatmulPreferenceSetAttribute, created, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes,
              sizeof(schemes));
  return preference;
}

// cuBLAS is column-major, where the same memory holds the transposes: C' = B' * A'. Where B is stored transposed,
// cuBLAS is told to turn it back.
struct LtProduct {
  explicit LtProduct(const kernels::TensorOperands& p)
      : operation(cublas_operation(p.type)),
        a(cublas_layout(p.type, p.k, p.m)),
        b(p.type == kernels::Dtype::fp32 ? cublas_layout(p.type, p.n, p.k) : cublas_layout(p.type, p.k, p.n)),
        c(cublas_layout(product_type(p.type), p.n, p.m)) {}

  std::vector<cublasLtMatmulHeuristicResult_t> heuristics(cublasLtHandle_t handle) const {
    constexpr int most_heuristics = 8;
    std::vector<cublasLtMatmulHeuristicResult_t> results(most_heuristics);
    int found = 0;
    const cublasStatus_t status = CUDAPROBE_REQUIRE(cublas_library(), cublasLtMatmulAlgoGetHeuristic)(
        handle, operation.get(), b.get(), a.get(), c.get(), c.get(), cublas_preference().get(), most_heuristics,
        results.data(), &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_cublas(status, "cublasLtMatmulAlgoGetHeuristic");
    results.resize(found);
    return results;
  }

  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> b;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> c;
};

}  // namespace

void Cublas::preload(const kernels::TensorOperands& operands) {
  // Never destroyed, since that would wait for the GPU.
  static auto* const handle = [] {
    cublasLtHandle_t created = nullptr;
    CUBLAS_CALL(cublasLtCreate, &created);
    return created;
  }();
  LtProduct(operands).heuristics(handle);
}

Cublas::Cublas(cudaStream_t stream) : stream_(stream) {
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

std::vector<std::function<void()>> Cublas::candidates(const kernels::TensorOperands& operands) const {
  std::vector<std::function<void()>> calls = heuristics(operands);
  if (operands.type == kernels::Dtype::fp32) {
    calls.emplace_back([this, p = operands] {
      const float one = 1;
      const float zero = 0;
      CUBLAS_CALL(cublasSgemm_64, handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, p.n, p.m, p.k, &one,
                  static_cast<const float*>(p.b), p.n, static_cast<const float*>(p.a), p.k, &zero,
                  static_cast<float*>(p.c), p.n);
    });
    calls.back()();
  }
  if (calls.empty()) throw Refusal(Status::skipped, "cuBLAS has no kernel for this type and size on this GPU");
  return calls;
}

std::vector<std::function<void()>> Cublas::heuristics(const kernels::TensorOperands& operands) const {
  // A cuBLAS handle serves as a cuBLASLt one.
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_.get());
  const LtProduct product(operands);
  std::vector<std::function<void()>> calls;
  for (const cublasLtMatmulHeuristicResult_t& result : product.heuristics(handle)) {
    const auto multiply = [=, this, matmul = CUDAPROBE_REQUIRE(cublas_library(), cublasLtMatmul)] {
      const float one = 1;
      const double wide_one = 1;
      const double zero = 0;  // all bits clear, so it reads as zero in either width
      const void* const scale = operands.type == kernels::Dtype::fp64 ? static_cast<const void*>(&wide_one) : &one;
      return matmul(handle, product.operation.get(), scale, operands.b, product.b.get(), operands.a, product.a.get(),
                    &zero, operands.c, product.c.get(), operands.c, product.c.get(), &result.algo, workspace_.data(),
                    workspace_.bytes(), stream_);
    };
    // A heuristic may name a kernel that then declines the product.
    const cublasStatus_t first_run = multiply();
    if (first_run == CUBLAS_STATUS_NOT_SUPPORTED) continue;
    check_cublas(first_run, "cublasLtMatmul");
    calls.emplace_back([multiply] { check_cublas(multiply(), "cublasLtMatmul"); });
  }
  return calls;
}

}  // namespace cudaprobe
