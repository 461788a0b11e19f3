#include "probes/matmul/workload.hpp"

#include "cuda/cublas.hpp"
#include "io/host.hpp"
#include "probes/matmul/params.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tensor_maps.hpp"

namespace cudaprobe {
namespace {

struct Multiplier {
  std::function<void()> multiply;
  std::optional<std::string> variant;
};

class Multiplication : public GpuWorkload {
 public:
  Multiplication(Gpu& gpu, std::shared_ptr<MatmulProblem> problem, Multiplier multiplier)
      : GpuWorkload(gpu), problem_(std::move(problem)), multiplier_(std::move(multiplier)) {}

  void run() override { multiplier_.multiply(); }
  Check verify() override { return problem_->verify(gpu()); }
  OutputBytes output() const override { return OutputBytes::of(problem_->product()); }
  void describe(Result& result) const override { result.method.variant = multiplier_.variant; }

 private:
  std::shared_ptr<MatmulProblem> problem_;
  Multiplier multiplier_;
};

Multiplier cublas_multiplier(const Gpu& gpu, const MatmulProblem& problem) {
  const kernels::TensorOperands& operands = problem.tensor_operands();
  if (operands.type == kernels::Dtype::tf32 && environment_variable("NVIDIA_TF32_OVERRIDE") == "0") {
    throw Refusal(Status::skipped, "NVIDIA_TF32_OVERRIDE=0 would make cuBLAS compute this in fp32");
  }
  const auto cublas = std::make_shared<Cublas>(gpu.stream());
  if (operands.type == kernels::Dtype::fp32) {
    return {[cublas, plain = problem.operands()] { cublas->multiply(plain); }, cublas->version()};
  }
  return {[cublas, multiply = cublas->prepare(operands)] { multiply(); }, cublas->version()};
}

kernels::Launch bind_fp32_matmul(const std::string& kernel, const kernels::MatmulOperands& operands) {
  constexpr int64_t tile_side = 32;
  if (kernel == "naive") return kernels::matmul_naive(operands);
  if (kernel == "tiled") return kernels::matmul_tiled(operands, tile_side);
  return kernels::matmul_tuned(operands);
}

kernels::Launch bind_16_bit_matmul(const Gpu& gpu, const std::string& kernel, const kernels::TensorOperands& operands) {
  if (kernel == "naive") return kernels::matmul_naive(operands);
  if (kernel == "tiled") return kernels::matmul_tiled(operands);
  if (kernel == "wgmma") {
    return kernels::matmul_wgmma(operands, make_tensor_maps(operands), gpu.device().sm_count.value());
  }
  kernels::Launch launch = kernels::matmul_mma(operands);
  cudaFuncAttributes attributes{};
  CUDA_CHECK(cudaFuncGetAttributes(&attributes, launch.kernel));
  if (attributes.ptxVersion < 80) {
    throw Refusal(Status::skipped, "this build has only code for compute capability 7.x, which lacks the mma kernel");
  }
  return launch;
}

Multiplier own_multiplier(Gpu& gpu, const MatmulProblem& problem, const Result& planned) {
  const kernels::TensorOperands& operands = problem.tensor_operands();
  const kernels::Launch launch = operands.type == kernels::Dtype::fp32
                                     ? bind_fp32_matmul(planned.name, problem.operands())
                                     : bind_16_bit_matmul(gpu, planned.method.variant.value_or(planned.name), operands);
  allow_shared_memory(launch);
  return {[&gpu, launch] { gpu.enqueue(launch); }, planned.method.variant};
}

}  // namespace

std::unique_ptr<GpuWorkload> make_matmul_workload(Gpu& gpu, const Result& planned) {
  const MatmulParams params = matmul_params(planned);
  const auto type = enum_from_name<kernels::Dtype>(params.dtype.value()).value();
  const auto problem = MatmulProblem::shared(gpu, params.m.value(), params.n.value(), params.k.value(), type);
  return std::make_unique<Multiplication>(
      gpu, problem,
      planned.name == "cublas" ? cublas_multiplier(gpu, *problem) : own_multiplier(gpu, *problem, planned));
}

}  // namespace cudaprobe
