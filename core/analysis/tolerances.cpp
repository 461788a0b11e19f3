#include "analysis/tolerances.hpp"

#include "analysis/transfer_curve.hpp"

namespace cudaprobe {
namespace {

constexpr MetricKind kernel_kind{"kernel", 0.05, 0.05};
constexpr MetricKind pinned_copy_kind{"pinned-copy", 0.05, 0.30};
constexpr MetricKind short_copy_kind{"short-copy", 0.15, 0.35};
constexpr MetricKind host_copy_kind{"host-copy", 0.20, 0.55};
constexpr MetricKind short_managed_kind{"short-managed", 0.50, 0.60};
constexpr MetricKind launch_kind{"launch", 0.25, 0.50};
constexpr MetricKind startup_kind{"start-up", 0.25, 0.75};
constexpr MetricKind single_call_kind{"single-call", 1.50, 2.00};
constexpr MetricKind other_kind{"other", 0.15, 0.50};

const MetricKind& kind_of_copy(const Result& result) {
  constexpr int64_t long_copy_bytes = 16 << 20;
  const auto memory = find_param<std::string>(result.params, "memory");
  const bool is_short = transfer_bytes(result) < long_copy_bytes;
  if (is_short && memory.value_or("").starts_with("managed")) return short_managed_kind;
  if (memory != "pinned" && memory != "device") return host_copy_kind;
  if (is_short) return short_copy_kind;
  if (memory == "device") return is_cached(result) ? short_copy_kind : kernel_kind;
  return pinned_copy_kind;
}

}  // namespace

const MetricKind& kind_of(const Result& result) {
  if (result.probe == "memcpy") return kind_of_copy(result);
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
