// Lazy against eager module loading, for a small program and then for cuBLAS.
#include <cublas_v2.h>
#include <fmt/format.h>

#include <cmath>

#include "cuda/check.hpp"
#include "cuda/handles.hpp"
#include "cuda/toolkit_library.hpp"
#include "kernels/random.hpp"
#include "probes/init_cost/scenario.hpp"

namespace cudaprobe {
namespace {

// Small, so that the time is the library's and not the arithmetic's. Column-major, as cuBLAS is.
class SmallProduct {
 public:
  static constexpr int side = 128;

  SmallProduct() : operands_(2 * elements) {
    for (size_t i = 0; i < operands_.size(); ++i) operands_[i] = kernels::random_float(1, i);
    CUDA_CHECK(cudaMemcpy(a(), operands_.data(), operands_.size() * sizeof(float), cudaMemcpyHostToDevice));
  }

  float* a() const { return memory_.data<float>(); }
  float* b() const { return a() + elements; }
  float* c() const { return b() + elements; }

  void poison() const {
    CUDA_CHECK(cudaMemset(c(), 0xFF, elements * sizeof(float)));
    CUDA_CHECK(cudaDeviceSynchronize());
  }

  void verify() const {
    // Wide enough for TF32, which the user's environment may force.
    constexpr double tolerance = 0.02;
    std::vector<float> product(elements);
    CUDA_CHECK(cudaMemcpy(product.data(), c(), elements * sizeof(float), cudaMemcpyDeviceToHost));
    for (int at = 0; at < elements; ++at) {
      double expected = 0;
      for (int i = 0; i < side; ++i) {
        expected += double{operands_[i * side + at % side]} * operands_[elements + at / side * side + i];
      }
      if (std::abs(product[at] - expected) <= tolerance) continue;
      throw CaseFailure(Status::wrong_result, fmt::format("cuBLAS's product is wrong at index {}", at));
    }
  }

 private:
  static constexpr int elements = side * side;

  std::vector<float> operands_;
  Buffer memory_ = Buffer::device(sizeof(float) * 3 * elements);
};

void require_cublas_success(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("{} failed (cuBLAS status {})", call, static_cast<int>(status)));
}

// The bare calls, since our own wrapper would add its workspace to the handle's time.
void time_cublas(PhaseLog& log) {
  decltype(cublasCreate)* create = nullptr;
  decltype(cublasSgemm)* multiply = nullptr;
  decltype(cublasDestroy)* destroy = nullptr;
  log.time([&] {
    const SharedLibrary library = open_toolkit_library(toolkit_cublas);
    create = CUDAPROBE_REQUIRE(library, cublasCreate);
    multiply = CUDAPROBE_REQUIRE(library, cublasSgemm);
    destroy = CUDAPROBE_REQUIRE(library, cublasDestroy);
  });
  cublasHandle_t handle = nullptr;
  log.time([&] { require_cublas_success(create(&handle), "cublasCreate"); });

  const SmallProduct product;
  const float one = 1;
  const float zero = 0;
  constexpr int side = SmallProduct::side;
  for (int run = 0; run < 2; ++run) {
    product.poison();
    log.time([&] {
      require_cublas_success(multiply(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, product.a(), side,
                                      product.b(), side, &zero, product.c(), side),
                             "cublasSgemm");
      CUDA_CHECK(cudaDeviceSynchronize());
    });
    product.verify();
  }
  require_cublas_success(destroy(handle), "cublasDestroy");
}

void start_runtime_then_cublas(const ScenarioInput& input, PhaseLog& log) {
  time_first_runtime_kernel(input.device, log);
  time_cublas(log);
}

Scenario runtime_scenario(const std::string& loading, const std::string& setting) {
  const StartupParams params{.loading = loading};
  return {"runtime-" + loading,
          start_runtime_then_cublas,
          {{"first-kernel", {.api = "runtime", .loading = loading}},
           {"cublas-load", params},
           {"cublas-handle", params},
           {"cublas-first-product", params},
           {"cublas-second-product", params}},
          {{"CUDA_MODULE_LOADING", setting}},
          JitCache::cold};
}

}  // namespace

std::vector<Scenario> runtime_comparisons() {
  return {runtime_scenario("lazy", "LAZY"), runtime_scenario("eager", "EAGER")};
}

}  // namespace cudaprobe
