#include "probes/matmul/plan.hpp"

#include <fmt/format.h>

#include "kernels/matmul/tensor.hpp"
#include "model/architecture.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "probes/matmul/params.hpp"
#include "probes/matmul/problem.hpp"

namespace cudaprobe {
namespace {

using kernels::Dtype;

Dtype dtype_named(const std::string& name) { return enum_from_name<Dtype>(name).value(); }

bool kernel_takes(const std::string& kernel, Dtype type) {
  return kernel == "cublas" || is_16_bit(type) || (type == Dtype::fp32 && kernel != "mma");
}

std::vector<std::string> kernels_taking(Dtype type) {
  std::vector<std::string> names = matmul_kernels();
  std::erase_if(names, [&](const std::string& kernel) { return !kernel_takes(kernel, type); });
  return names;
}

std::optional<double> matmul_peak(const std::string& code, Dtype type, const DeviceInfo& device) {
  const Peaks& peaks = device.peaks;
  // The plain kernels widen every type to fp32.
  if (type == Dtype::fp32 || code == "naive" || code == "tiled") return peaks.fp32_tflops;
  if (type == Dtype::tf32) return peaks.tensor_tf32_tflops;
  if (type == Dtype::bf16) return peaks.tensor_bf16_tflops;
  if (type == Dtype::fp16) return peaks.tensor_fp16_tflops;
  if (type == Dtype::fp8) return peaks.tensor_fp8_tflops;
  return fp64_matmul_peak_tflops(device);
}

// The fastest of our 16-bit kernels that this GPU and size allow.
const char* best_16_bit_kernel(const Dim3& size, int version) {
  if (version == 90 && kernels::suits_wgmma(size[0], size[1], size[2])) return "wgmma";
  return version >= 80 ? "mma" : "tiled";
}

std::optional<std::string> why_no_matmul(const std::string& kernel, Dtype type, const Dim3& size, int version) {
  if (!kernel_takes(kernel, type)) {
    return fmt::format("{} has only {}", name_of(type), join_words(kernels_taking(type)));
  }
  if (kernel == "mma" && version < 80) return "the mma kernel needs compute capability 8.0";
  if (kernel != "cublas") return std::nullopt;
  if ((type == Dtype::tf32 || type == Dtype::bf16) && version < 80) {
    return fmt::format("{} needs compute capability 8.0", name_of(type));
  }
  if (type == Dtype::fp8 && version < 89) return "fp8 needs compute capability 8.9";
  if (type == Dtype::fp8 && (size[1] % 8 != 0 || size[2] % 16 != 0)) {
    return "in fp8, cuBLAS needs N to be a multiple of 8 and K a multiple of 16";
  }
  return std::nullopt;
}

Case plan_multiplication(const std::string& kernel, const std::string& dtype, const Dim3& size,
                         const DeviceInfo& device) {
  const auto [m, n, k] = size;
  const Dtype type = dtype_named(dtype);
  const int version = sm_version(device).value_or(0);
  Result result =
      make_result("matmul", kernel, to_params(MatmulParams{.dtype = dtype, .k = k, .m = m, .n = n}), units::teraflops);
  if (kernel == "tuned" && is_16_bit(type)) result.method.variant = best_16_bit_kernel(size, version);
  result.work = {MatmulProblem::bytes(m, n, k, type), MatmulProblem::flops(m, n, k)};
  result.method.cache = cache_state_for(device, *result.work.bytes);
  if (auto reason = why_no_matmul(kernel, type, size, version)) {
    set_failure(result, Status::skipped, std::move(*reason));
  } else {
    result.peak = matmul_peak(result.method.variant.value_or(kernel), type, device);
  }
  // Long enough for the clocks to settle under load.
  return {result, {.warmup_seconds = 0.05, .sample_seconds = 0.002, .min_seconds = 0.1, .max_seconds = 0.4}};
}

}  // namespace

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

Measurement matmul_measurement(const MatmulOptions& options) {
  return planned_measurement([options](const DeviceInfo& device) { return plan_matmul(options, device); });
}

}  // namespace cudaprobe
