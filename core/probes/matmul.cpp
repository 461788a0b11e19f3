#include "probes/matmul.hpp"

#include <fmt/format.h>

#include "cuda/cublas.hpp"
#include "model/error.hpp"
#include "probes/matmul_problem.hpp"

namespace cudaprobe {
namespace {

class Multiplication : public GpuWorkload {
 public:
  Multiplication(Gpu& gpu, std::shared_ptr<MatmulProblem> problem, std::function<void()> multiply,
                 std::optional<std::string> variant)
      : GpuWorkload(gpu), problem_(std::move(problem)), multiply_(std::move(multiply)), variant_(std::move(variant)) {}

  void run() override { multiply_(); }
  Check verify() override { return problem_->verify(gpu()); }
  OutputBytes output() const override { return OutputBytes::of(problem_->product()); }
  void describe(Result& result) const override { result.method.variant = variant_; }

 private:
  std::shared_ptr<MatmulProblem> problem_;
  std::function<void()> multiply_;
  std::optional<std::string> variant_;
};

Case plan_multiplication(const std::string& kernel, const std::string& dtype, const Shape& size,
                         const DeviceInfo& device) {
  const auto [m, n, k] = to_dim3(size);
  Result result = make_result("matmul", kernel, {{"dtype", dtype}, {"m", m}, {"n", n}, {"k", k}}, units::teraflops);
  result.work = {MatmulProblem::bytes(m, n, k), MatmulProblem::flops(m, n, k)};
  result.peak = device.peaks.fp32_tflops;
  result.method.cache = cache_state_for(device, *result.work.bytes);
  // Long enough for the clocks to settle under load.
  return {result, {.warmup_seconds = 0.05, .sample_seconds = 0.002, .min_seconds = 0.1, .max_seconds = 0.4}};
}

}  // namespace

std::vector<std::string> matmul_kernels() { return {"naive", "tiled", "tuned", "cublas"}; }

std::vector<std::string> matmul_dtypes() { return {"fp32"}; }

Shape matmul_extents(const Shape& size) {
  if (size.size() == 2)
    throw usage_error(fmt::format("'{}' has two dimensions", format_shape(size)), "Give N or MxNxK.");
  return size.size() == 1 ? Shape(3, size[0]) : size;
}

Plan plan_matmul(const MatmulOptions& options, const DeviceInfo& device) {
  Plan plan;
  for (const Shape& size : options.sizes) {
    for (const std::string& dtype : options.dtypes) {
      // Their ratio is the figure that matters, so these two alternate.
      CaseGroup rivals;
      for (const std::string& kernel : options.kernels) {
        CaseGroup& group = kernel == "tuned" || kernel == "cublas" ? rivals : plan.emplace_back();
        group.push_back(plan_multiplication(kernel, dtype, size, device));
      }
      if (!rivals.empty()) plan.push_back(std::move(rivals));
    }
  }
  return plan;
}

std::unique_ptr<GpuWorkload> make_matmul_workload(Gpu& gpu, const Result& planned) {
  const auto extent = [&](const char* name) { return find_param<int64_t>(planned.params, name).value(); };
  const auto problem = MatmulProblem::shared(gpu, extent("m"), extent("n"), extent("k"));
  const kernels::MatmulOperands operands = problem->operands();
  if (planned.name == "cublas") {
    const auto cublas = std::make_shared<Cublas>(gpu.stream());
    return std::make_unique<Multiplication>(
        gpu, problem, [cublas, operands] { cublas->multiply(operands); }, cublas->version());
  }
  constexpr int64_t tile_side = 32;
  const kernels::Launch launch = planned.name == "naive"   ? kernels::matmul_naive(operands)
                                 : planned.name == "tiled" ? kernels::matmul_tiled(operands, tile_side)
                                                           : kernels::matmul_tuned(operands);
  return std::make_unique<Multiplication>(
      gpu, problem, [&gpu, launch] { gpu.enqueue(launch); }, std::nullopt);
}

}  // namespace cudaprobe
