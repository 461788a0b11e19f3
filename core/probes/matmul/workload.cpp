#include "probes/matmul/workload.hpp"

#include <vector>

#include "base/statistics.hpp"
#include "cuda/cublas.hpp"
#include "io/host.hpp"
#include "probes/matmul/clocked_stopwatch.hpp"
#include "probes/matmul/cost_model.hpp"
#include "probes/matmul/params.hpp"
#include "probes/matmul/pretiming.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tiled_product.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

// One of cuBLAS's kernels, or of our tilings.
struct Way {
  std::function<void()> start;
  std::optional<std::string> variant;
};

struct Multiplier {
  std::vector<Way> ways;  // one for the plain kernels
  std::shared_ptr<const TiledProduct> tiled;
  std::shared_ptr<const Cublas> cublas;
  bool first_holds_under_load = false;  // if it also wins the burst
};

class Multiplication : public GpuWorkload {
 public:
  Multiplication(Gpu& gpu, std::shared_ptr<MatmulProblem> problem, Multiplier multiplier)
      : GpuWorkload(gpu), problem_(std::move(problem)), multiplier_(std::move(multiplier)) {}

  void run() override { multiplier_.ways[way_].start(); }
  Check verify() override { return problem_->verify(gpu()); }
  OutputBytes output() const override { return OutputBytes::of(problem_->product()); }
  Stopwatch& stopwatch() override { return clocked_ ? *clocked_ : GpuWorkload::stopwatch(); }

  void poison() override {
    GpuWorkload::poison();
    if (multiplier_.tiled) multiplier_.tiled->poison(gpu().stream());
  }

  // The way that is fastest in a burst need not be the fastest at the power limit, so each figure gets its own.
  void prepare_to_sample(const Result& planned) override {
    constexpr double rested_trial_seconds = 0.012;
    constexpr double loaded_trial_seconds = 0.12;
    if (!runs_at_full_speed(planned)) return;
    clocked_.emplace(gpu());
    run_seconds_ = time_runs(*this, gpu().host_stopwatch(), 1);
    const bool bursts = run_seconds_ <= rested_seconds;
    if (bursts) {
      rest_gpu();
      choose_way(rested_trial_seconds);
      measure_burst();
    }
    // fp32 seldom reaches the power limit.
    const bool is_settled =
        problem_->tensor_operands().type == kernels::Dtype::fp32 || (multiplier_.first_holds_under_load && way_ == 0);
    if (!bursts || !is_settled) choose_way(loaded_trial_seconds);
  }

  void describe(Result& result) const override {
    result.method.variant = multiplier_.ways[way_].variant;
    if (!clocked_ || !is_measured(result)) return;
    if (burst_check_.verified == false) return set_failure(result, Status::wrong_result, burst_check_.reason);
    if (const auto mhz = clocked_->sm_clock_mhz(result.seconds.size())) result.metrics[sustained_clock_metric] = *mhz;
    if (burst_seconds_) result.metrics[burst_tflops_metric] = result.work.flops.value() / *burst_seconds_ / 1e12;
    if (burst_clock_mhz_) result.metrics[burst_clock_metric] = *burst_clock_mhz_;
  }

 private:
  void choose_way(double trial_seconds) {
    const int64_t runs = runs_to_fill(0.0007, run_seconds_);
    way_ = find_fastest(multiplier_.ways.size(), trial_seconds, [&](size_t way) {
      way_ = way;
      // At the power limit these short timings scatter, so the cost model's first choice wins a near tie.
      const double handicap = multiplier_.tiled && way > 0 ? 1.015 : 1;
      return handicap * time_runs(*this, GpuWorkload::stopwatch(), runs);
    });
  }

  // The rate of a rested GPU, which is what a short timing loop reads.
  void measure_burst() {
    const int64_t runs = runs_to_fill(0.002, run_seconds_);
    std::vector<double> seconds(3 * run_seconds_ <= rested_seconds ? 3 : 1);
    poison();
    gpu().synchronize();
    rest_gpu();
    for (double& one : seconds) one = time_runs(*this, *clocked_, runs) / static_cast<double>(runs);
    burst_check_ = verify();
    // The sustained rate may come from another way.
    if (burst_check_.verified == false)
      burst_check_.reason += ", in a burst of " + multiplier_.ways[way_].variant.value_or("this kernel");
    burst_seconds_ = median(seconds);
    burst_clock_mhz_ = clocked_->sm_clock_mhz(seconds.size());
  }

  std::shared_ptr<MatmulProblem> problem_;
  Multiplier multiplier_;
  size_t way_ = 0;
  double run_seconds_ = 0;  // roughly
  std::optional<ClockedStopwatch> clocked_;
  Check burst_check_;
  std::optional<double> burst_seconds_;
  std::optional<double> burst_clock_mhz_;
};

Multiplier cublas_multiplier(const Gpu& gpu, const kernels::TensorOperands& operands) {
  if (operands.type == kernels::Dtype::tf32 && environment_variable("NVIDIA_TF32_OVERRIDE") == "0") {
    throw Refusal(Status::skipped, "NVIDIA_TF32_OVERRIDE=0 would make cuBLAS compute this in fp32");
  }
  const auto cublas = std::make_shared<const Cublas>(gpu.stream());
  Multiplier multiplier{.cublas = cublas};
  for (auto& start : cublas->candidates(operands)) multiplier.ways.push_back({std::move(start), cublas->version()});
  return multiplier;
}

Multiplier plain_multiplier(Gpu& gpu, const MatmulProblem& problem, const std::string& name) {
  constexpr int64_t tile_side = 32;
  const kernels::TensorOperands& operands = problem.tensor_operands();
  const bool naive = name == "naive";
  kernels::Launch launch;
  if (operands.type == kernels::Dtype::fp32) {
    launch = naive ? kernels::matmul_naive(problem.operands()) : kernels::matmul_tiled(problem.operands(), tile_side);
  } else {
    launch = naive ? kernels::matmul_naive(operands) : kernels::matmul_tiled(operands);
  }
  return {.ways = {{.start = [&gpu, launch] { gpu.enqueue(launch); }}}};
}

Multiplier tiled_multiplier(Gpu& gpu, const kernels::TensorOperands& operands, const std::string& name) {
  const Product product{operands.m, operands.n, operands.k, operands.type};
  const auto tiled =
      std::make_shared<const TiledProduct>(gpu.device(), operands, row_tilings(name, product, gpu.device()));
  const std::vector<Tiling>& tilings = tiled->tilings();
  // wgmma_flex often leaves SMs idle, which gains clock in a burst and not at the power limit.
  Multiplier multiplier{.tiled = tiled, .first_holds_under_load = tilings.front().kernel != TiledKernel::wgmma_flex};
  for (size_t i = 0; i < tilings.size(); ++i) {
    multiplier.ways.push_back(
        {[&gpu, tiled, i] { gpu.enqueue(tiled->launch(i)); }, describe_tiling(tilings[i], product, gpu.device())});
  }
  return multiplier;
}

Multiplier make_multiplier(Gpu& gpu, const MatmulProblem& problem, const std::string& name) {
  if (name == "cublas") return cublas_multiplier(gpu, problem.tensor_operands());
  if (is_plain_kernel(name)) return plain_multiplier(gpu, problem, name);
  return tiled_multiplier(gpu, problem.tensor_operands(), name);
}

}  // namespace

std::unique_ptr<GpuWorkload> make_matmul_workload(Gpu& gpu, const Result& planned) {
  const MatmulParams params = matmul_params(planned);
  const auto type = enum_from_name<kernels::Dtype>(params.dtype.value()).value();
  const auto problem = MatmulProblem::shared(gpu, params.m.value(), params.n.value(), params.k.value(), type);
  return std::make_unique<Multiplication>(gpu, problem, make_multiplier(gpu, *problem, planned.name));
}

}  // namespace cudaprobe
