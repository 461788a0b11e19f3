#include "analysis/tolerances.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/transfer_curve.hpp"

namespace cudaprobe {
namespace {

constexpr MetricKind kernel_kind{"kernel", 0.05, 0.05};
// Tensor cores run at the power limit, where the clock follows the temperature.
constexpr MetricKind tensor_kind{"tensor", 0.08, 0.12};
// A link that the host's other tenants disturb wanders over seconds, and one case sees only a part of that.
constexpr MetricKind pinned_copy_kind{"pinned-copy", 0.05, 0.35, 7};
constexpr MetricKind short_copy_kind{"short-copy", 0.15, 0.35};
constexpr MetricKind host_copy_kind{"host-copy", 0.20, 0.55};
// The CPU copies pageable bytes itself, so the rate differs from one process to the next.
constexpr MetricKind pageable_copy_kind{host_copy_kind.name, 0.30, host_copy_kind.other_gpu};
constexpr MetricKind short_managed_kind{"short-managed", 0.60, 0.75};
constexpr MetricKind launch_kind{"launch", 0.25, 0.50};
constexpr MetricKind startup_kind{"start-up", 0.25, 0.75};
constexpr MetricKind single_call_kind{"single-call", 1.50, 2.00};
constexpr MetricKind latency_kind{"latency", 0.10, 0.15};
constexpr MetricKind other_kind{"other", 0.15, 0.50};

const MetricKind& kind_of_copy(const Result& result) {
  constexpr int64_t long_copy_bytes = 16 << 20;
  const auto memory = find_param<std::string>(result.params, "memory");
  const bool is_short = transfer_bytes(result) < long_copy_bytes;
  if (result.name == "allocation") return single_call_kind;
  if (is_short && memory.value_or("").starts_with("managed")) return short_managed_kind;
  if (memory == "pageable" || memory == "staged") return pageable_copy_kind;
  if (memory != "pinned" && memory != "device") return host_copy_kind;
  if (is_short) return short_copy_kind;
  if (memory == "device") return is_cached(result) ? short_copy_kind : kernel_kind;
  return pinned_copy_kind;
}

// Hosts differ most in how they share the link between its two directions.
MetricKind kind_of_duplex_copy(const Result& result) {
  MetricKind kind = kind_of_copy(result);
  kind.other_gpu = host_copy_kind.other_gpu;
  return kind;
}

// Where a cache runs out, latency jumps between one size and the next. On which side of the jump a size falls depends
// on where its pages lie, so it is allowed the latency of the next size up.
MetricKind kind_of_latency(const Report& report, const Result& result) {
  if (&result == &report.results.back() || !is_measured(result) || *result.value <= 0) return latency_kind;
  const Result& next = *(&result + 1);
  const bool is_next_size = next.name == result.name && next.device == result.device && is_measured(next) &&
                            transfer_bytes(next) > transfer_bytes(result) &&
                            transfer_bytes(next) / 2 < transfer_bytes(result);
  const double step = is_next_size ? std::max(1.0, *next.value / *result.value) : 1;
  const auto widened = [step](double share) { return std::round(((1 + share) * step - 1) * 100) / 100; };
  return {latency_kind.name, widened(latency_kind.same_gpu), widened(latency_kind.other_gpu)};
}

}  // namespace

MetricKind kind_of(const Report& report, const Result& result) {
  if (result.probe == "memory" && result.name == "latency") return kind_of_latency(report, result);
  if (result.probe == "memory" && result.name == "host-latency") return other_kind;
  if (result.probe == "memcpy" && result.name.ends_with("-both")) return kind_of_duplex_copy(result);
  if (result.probe == "memcpy") return kind_of_copy(result);
  if (result.probe == "matmul" && find_param<std::string>(result.params, "dtype").value_or("fp32") != "fp32")
    return tensor_kind;
  if (result.probe == "launch") return launch_kind;
  if (result.probe == "init-cost") {
    // A phase below a millisecond is one cold call, which a single page fault can double.
    return result.unit == units::milliseconds && result.value.value_or(1) < 1 ? single_call_kind : startup_kind;
  }
  const bool runs_a_kernel = result.probe == "sweep" || result.probe == "matmul" || result.probe == "memory";
  return runs_a_kernel || result.method.clock.value_or("").ends_with("events") ? kernel_kind : other_kind;
}

double worsening(double reference, double value, Better better) {
  return (better == Better::higher ? reference - value : value - reference) / reference;
}

bool is_beyond(double share, double bound) { return share > bound + 1e-9; }

}  // namespace cudaprobe
