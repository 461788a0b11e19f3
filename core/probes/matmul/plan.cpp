#include "probes/matmul/plan.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hardware/architecture.hpp"
#include "probes/matmul/cost_model.hpp"
#include "probes/matmul/params.hpp"
#include "probes/matmul/problem.hpp"

namespace cudaprobe {
namespace {

using kernels::Dtype;

Dtype dtype_named(const std::string& name) { return enum_from_name<Dtype>(name).value(); }

bool kernel_takes(const std::string& kernel, Dtype type) {
  if (type == Dtype::fp8 && kernel == "tuned") return true;
  return kernel == "cublas" || is_16_bit(type) || (type == Dtype::fp32 && kernel != "mma");
}

std::vector<std::string> kernels_taking(Dtype type) {
  std::vector<std::string> names = matmul_kernels();
  std::erase_if(names, [&](const std::string& kernel) { return !kernel_takes(kernel, type); });
  return names;
}

std::optional<std::string> why_no_matmul(const std::string& kernel, const Product& product, const DeviceInfo& device) {
  const Dtype type = product.type;
  const int version = sm_version(device).value_or(0);
  if (!kernel_takes(kernel, type)) {
    return fmt::format("{} has only {}", name_of(type), join_words(kernels_taking(type)));
  }
  if (kernel == "mma" && version < 80) return "the mma kernel needs compute capability 8.0";
  if (kernel == "tuned") return why_no_tuned_kernel(product, device);
  if (kernel != "cublas") return std::nullopt;
  if ((type == Dtype::tf32 || type == Dtype::bf16) && version < 80) {
    return fmt::format("{} needs compute capability 8.0", name_of(type));
  }
  if (type == Dtype::fp8 && version < 89) return "fp8 needs compute capability 8.9";
  if (type == Dtype::fp8 && (product.n % 8 != 0 || product.k % 16 != 0)) {
    return "in fp8, cuBLAS needs N to be a multiple of 8 and K a multiple of 16";
  }
  return std::nullopt;
}

Budget matmul_budget(const std::string& kernel, const Product& product) {
  // Tensor cores reach the power limit, and the clock takes this long to settle there.
  Budget budget{.warmup_seconds = 0.05, .sample_seconds = 0.002, .min_seconds = 0.1, .max_seconds = 0.4};
  if (product.type == Dtype::fp32) budget.min_seconds = 0.02;
  if (!is_plain_kernel(kernel)) return budget;
  // The plain kernels are steady, and at the usual sizes the run that is verified first is warm-up enough.
  const bool slow = MatmulProblem::flops(product.m, product.n, product.k) > 1e11;
  budget.warmup_seconds = slow ? 0 : 0.02;
  if (slow) budget.sample_seconds = 0;
  budget.min_seconds = 0.02;
  return budget;
}

Case plan_multiplication(const std::string& kernel, const std::string& dtype, const Dim3& size,
                         const DeviceInfo& device) {
  const auto [m, n, k] = size;
  const Dtype type = dtype_named(dtype);
  const Product product{m, n, k, type};
  Result result =
      make_result("matmul", kernel, to_params(MatmulParams{.dtype = dtype, .k = k, .m = m, .n = n}), units::teraflops);
  result.work = {MatmulProblem::bytes(m, n, k, type), MatmulProblem::flops(m, n, k)};
  result.method.cache = cache_state_for(device, *result.work.bytes);
  if (auto reason = why_no_matmul(kernel, product, device)) {
    set_failure(result, Status::skipped, std::move(*reason));
  } else {
    result.peak = matmul_peak(is_plain_kernel(kernel) ? Dtype::fp32 : type, device);
    // The worker replaces it if it times another tiling faster.
    if (const auto tilings = row_tilings(kernel, product, device); !tilings.empty()) {
      result.method.variant = describe_tiling(tilings.front(), product, device);
    }
  }
  return {result, matmul_budget(kernel, product)};
}

}  // namespace

std::optional<double> matmul_peak(Dtype type, const DeviceInfo& device) {
  const Peaks& peaks = device.peaks;
  if (type == Dtype::fp32) return peaks.fp32_tflops;
  if (type == Dtype::tf32) return peaks.tensor_tf32_tflops;
  if (type == Dtype::bf16) return peaks.tensor_bf16_tflops;
  if (type == Dtype::fp16) return peaks.tensor_fp16_tflops;
  if (type == Dtype::fp8) return peaks.tensor_fp8_tflops;
  return fp64_matmul_peak_tflops(device);
}

std::vector<std::string> matmul_kernels() { return {"naive", "tiled", "mma", "tuned", "cublas"}; }

std::vector<std::string> matmul_dtypes() {
  const auto names = enum_names(Dtype{});
  return {names.begin(), names.end()};
}

Shape matmul_extents(const Shape& size) {
  if (size.size() == 2)
    throw usage_error(fmt::format("'{}' has two dimensions", format_shape(size)), "Give N or MxNxK.");
  return size.size() == 1 ? Shape(3, size[0]) : size;
}

void check_matmul_options(const MatmulOptions& options) {
  for (const std::string& dtype : options.dtypes) {
    for (const std::string& kernel : options.kernels) {
      if (kernel_takes(kernel, dtype_named(dtype))) return;
    }
  }
  const std::string& first = options.dtypes.front();
  throw usage_error(
      fmt::format("--kernel {} does not go with --dtype {}", join(options.kernels, ","), join(options.dtypes, ",")),
      fmt::format("For {}, choose {}.", first, join_words(kernels_taking(dtype_named(first)), "or")));
}

Plan plan_matmul(const MatmulOptions& options, const DeviceInfo& device) {
  Plan plan;
  for (const Shape& size : options.sizes) {
    for (const std::string& dtype : options.dtypes) {
      // Their ratio is the figure that matters, so these two alternate.
      CaseGroup rivals;
      // "All" means all that take the type. A kernel that was asked for by name gets a row that says why not.
      const bool all = options.kernels == matmul_kernels();
      for (const std::string& kernel : all ? kernels_taking(dtype_named(dtype)) : options.kernels) {
        CaseGroup& group = kernel == "tuned" || kernel == "cublas" ? rivals : plan.emplace_back();
        group.push_back(plan_multiplication(kernel, dtype, to_dim3(size), device));
      }
      if (!rivals.empty()) plan.push_back(std::move(rivals));
    }
  }
  return plan;
}

Plan plan_matmul_for_bench(const DeviceInfo& device) {
  Plan plan = plan_matmul({}, device);
  // Tensor cores before Ampere take only fp16.
  const char* const dtype = sm_version(device).value_or(0) >= 80 ? "bf16" : "fp16";
  plan.push_back(plan_matmul({.dtypes = {dtype}, .kernels = {"tuned", "cublas"}}, device).front());
  return plan;
}

Measurement matmul_measurement(const MatmulOptions& options) {
  return planned_measurement([options](const DeviceInfo& device) { return plan_matmul(options, device); });
}

}  // namespace cudaprobe
