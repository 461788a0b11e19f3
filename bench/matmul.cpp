// matmul's `tuned` beside cuBLAS on seeded random shapes, as CSV. Needs a GPU.
#include <cuda_profiler_api.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/parse.hpp"
#include "cuda/cublas.hpp"
#include "cuda/inventory.hpp"
#include "kernels/random.hpp"
#include "matmul_fit.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/matmul/pretiming.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tiled_product.hpp"
#include "probes/registry/workloads.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

// Each side is log-uniform from 64 to 12,000, and a multiple of 8.
Shape random_shape(uint64_t seed, uint64_t index) {
  Shape shape;
  for (uint64_t side = 0; side < 3; ++side) {
    const double uniform = static_cast<double>(kernels::random_word(seed, 3 * index + side)) * 0x1p-64;
    shape.push_back(8 * std::llround(64 * std::pow(12000.0 / 64, uniform) / 8));
  }
  return shape;
}

// Both rows are planned, sampled and verified as in `cudaprobe matmul`.
double compare_with_cublas(Gpu& gpu, const Shape& size, const std::string& dtype) {
  const std::vector<Result> rows =
      measure_group(gpu, plan_matmul({{size}, {dtype}, {"tuned", "cublas"}}, gpu.device()).at(0));
  for (const Result& row : rows) {
    if (!is_measured(row)) throw std::runtime_error(fmt::format("{}: {}", row.id, row.reason.value_or("")));
  }
  const double tuned = rows.at(0).value.value();
  const double cublas = rows.at(1).value.value();
  fmt::print("{},{},{:.4g},{:.4g},{:.3f},\"{}\"\n", dtype, format_shape(size), tuned, cublas, tuned / cublas,
             rows.at(0).method.variant.value());
  return tuned / cublas;
}

// One way to start a product.
class Candidate : public GpuWorkload {
 public:
  Candidate(Gpu& gpu, const MatmulProblem& problem, std::function<void()> start)
      : GpuWorkload(gpu), problem_(&problem), start_(std::move(start)) {}

  void run() override { start_(); }
  Check verify() override { return problem_->verify(gpu()); }
  OutputBytes output() const override { return OutputBytes::of(problem_->product()); }

  // The better of two short batches, or the first if it is far behind `best_seconds`. Throws if the product is wrong.
  double time(const std::string& name, double best_seconds) {
    poison();
    run();
    const double once = time_runs(*this, stopwatch(), 1);
    const int64_t runs = runs_to_fill(0.0002, once);
    const auto batch = [&] { return time_runs(*this, stopwatch(), runs) / static_cast<double>(runs); };
    double seconds = runs == 1 ? once : batch();
    if (seconds < 1.3 * best_seconds) seconds = std::min(seconds, batch());
    const Check check = verify();
    if (check.verified != true) throw std::runtime_error(fmt::format("{}: {}", name, check.reason));
    return seconds;
  }

 private:
  const MatmulProblem* problem_;
  std::function<void()> start_;
};

// Briefly, so the GPU is mostly below its power limit. Returns cuBLAS's time over that of the best tiling.
double time_tilings(Gpu& gpu, const Cublas& cublas, const Shape& size, const std::string& dtype, size_t most_tilings) {
  const Product product{size[0], size[1], size[2], enum_from_name<kernels::Dtype>(dtype).value()};
  const DeviceInfo& device = gpu.device();
  if (const auto reason = why_no_tuned_kernel(product, device)) throw std::runtime_error(*reason);
  const auto problem = MatmulProblem::shared(gpu, product.m, product.n, product.k, product.type);
  const std::string label = fmt::format("{},{},{}", dtype, format_shape(size), device.sm_count.value());
  struct Fastest {
    double seconds = std::numeric_limits<double>::infinity();
    std::function<void()> start;
  };
  const auto time = [&](Fastest& fastest, const std::string& name, const std::function<void()>& start) {
    const double seconds = Candidate(gpu, *problem, start).time(label + " " + name, fastest.seconds);
    if (seconds < fastest.seconds) fastest = {seconds, start};
    return seconds;
  };

  Fastest theirs;
  for (const auto& start : cublas.candidates(problem->tensor_operands())) time(theirs, "cuBLAS", start);
  fmt::print("{},{:.3f},\"cublas\"\n", label, theirs.seconds * 1e6);
  Fastest ours;
  const std::vector<Tiling> ranked = rank_tilings(tuned_tilings(product, device), product, device);
  for (const Tiling& tiling : std::span(ranked).first(std::min(ranked.size(), most_tilings))) {
    const auto tiled = std::make_shared<const TiledProduct>(device, problem->tensor_operands(), tiling);
    tiled->poison(gpu.stream());
    const std::string name = describe_tiling(tiling, product, device);
    fmt::print("{},{:.3f},\"{}\"\n", label, time(ours, name, [&gpu, tiled] { gpu.enqueue(tiled->launch()); }) * 1e6,
               name);
  }

  // For ncu --profile-from-start off.
  CUDA_CHECK(cudaProfilerStart());
  theirs.start();
  ours.start();
  gpu.synchronize();
  CUDA_CHECK(cudaProfilerStop());
  return theirs.seconds / ours.seconds;
}

void summarize(const std::string& dtype, const std::vector<Shape>& sizes, const std::vector<double>& ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  const auto lowest = std::ranges::min_element(ratios);
  fmt::print(stderr, "{} over {} shapes: geometric mean {:.3f} of cuBLAS, lowest {:.3f} at {}\n", dtype, ratios.size(),
             std::exp(logarithms / static_cast<double>(ratios.size())), *lowest,
             format_shape(sizes.at(lowest - ratios.begin())));
}

void run_shapes(const std::vector<Shape>& sizes, const std::vector<std::string>& dtypes, size_t most_tilings) {
  const auto gpu = Gpu::open(take_inventory().devices.front());
  const Cublas cublas(gpu->stream());
  fmt::print(stderr, "{}, {}\n", gpu->device().name.value_or("unknown GPU"), cublas.version());
  std::puts(most_tilings > 0 ? "dtype,size,sms,us,tiling" : "dtype,size,tuned_tflops,cublas_tflops,ratio,tiling");
  std::map<std::string, std::vector<double>> ratios;
  for (const Shape& size : sizes) {
    for (const std::string& dtype : dtypes) {
      ratios[dtype].push_back(most_tilings > 0 ? time_tilings(*gpu, cublas, size, dtype, most_tilings)
                                               : compare_with_cublas(*gpu, size, dtype));
      if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the results");
    }
  }
  for (const std::string& dtype : dtypes) summarize(dtype, sizes, ratios[dtype]);
}

int run_command(int argc, char** argv) {
  uint64_t seed = 1;
  uint64_t count = 60;
  std::string listed;
  std::string dtypes = "bf16,fp32";
  size_t most_tilings = 0;
  std::string timings;
  CLI::App app("Times matmul's tuned kernels beside cuBLAS on random shapes", "cudaprobe-matmul-bench");
  CLI::Option* const size_option = app.add_option("--size", listed, "These shapes instead, each N or MxNxK");
  app.add_option("--seed", seed, "Of the shapes (default 1)")->check(CLI::NonNegativeNumber)->excludes(size_option);
  app.add_option("--count", count, "Of shapes (default 60)")->check(CLI::Range(1, 100000))->excludes(size_option);
  app.add_option("--dtype", dtypes, "Among fp32, bf16, fp16 and fp8 (default bf16,fp32)");
  app.add_option("--tilings", most_tilings, "Time this many of the cost model's best tilings instead, each briefly")
      ->check(CLI::Range(1, 100000));
  app.add_option("--fit", timings, "Fit the cost model to a saved output of --tilings, and print its constants")
      ->check(CLI::ExistingFile);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  if (!timings.empty()) {
    std::puts(compact_json(to_json(fit_matmul_costs(timings))).c_str());
    return 0;
  }
  std::vector<Shape> sizes;
  if (size_option->count() > 0) {
    for (const std::string& item : parse_list(listed)) sizes.push_back(matmul_extents(parse_shape(item)));
  } else {
    for (uint64_t index = 0; index < count; ++index) sizes.push_back(random_shape(seed, index));
  }
  run_shapes(sizes, parse_choices(dtypes, {"fp32", "bf16", "fp16", "fp8"}), most_tilings);
  return 0;
}

}  // namespace
}  // namespace cudaprobe

// The exit statuses mean what cudaprobe's do.
int main(int argc, char** argv) {
  try {
    return cudaprobe::run_command(argc, argv);
  } catch (const cudaprobe::Error& error) {
    fmt::print(stderr, "cudaprobe-matmul-bench: error: {}\n{}\n", error.what(), error.info().advice.value_or(""));
    return error.category() == cudaprobe::ErrorCategory::input ? 2 : 3;
  } catch (const std::exception& error) {
    fmt::print(stderr, "cudaprobe-matmul-bench: error: {}\n", error.what());
    return 4;
  }
}
