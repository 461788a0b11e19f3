#include "judge/expectations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/format.hpp"
#include "model/reference.hpp"

namespace cudaprobe {
namespace {

// Low is worse than the worst recorded run by more than two healthy GPUs may differ.
Expectation place_in_range(const Result& result, const RecordedRange& range, const MetricKind& kind) {
  const double worst = result.better == Better::higher ? range.min : range.max;
  const bool low = is_beyond(worsening(worst, *result.value, result.better), kind.other_gpu);
  return {
      low ? Normality::low : Normality::normal, range.min, range.max, range.runs, range.gpus, depends_on_host(kind)};
}

bool has_named_cause(const Report& report, int64_t device) {
  static const std::set<std::string> causes{"gpu_shared", "hardware_slowdown", "low_clock", "thermal_slowdown"};
  return std::any_of(report.findings.begin(), report.findings.end(),
                     [&](const Finding& finding) { return finding.device == device && causes.contains(finding.code); });
}

Finding below_expected(const std::vector<const Result*>& low, const DeviceInfo& device) {
  const Result& first = *low.front();
  const Expectation& expected = *first.expectation;
  return {"below_expected",
          Severity::warning,
          fmt::format("{} reached {}, where {} of this model gave {} to {}.{}", first.id, format_value(first),
                      format_count(expected.recorded_runs, "recorded run"), format_number(expected.recorded_min),
                      format_number(expected.recorded_max),
                      low.size() > 1 ? fmt::format(" {} low too.", low.size() == 2 ? "One other figure is"
                                                                                   : fmt::format("{} other figures are",
                                                                                                 low.size() - 1))
                                     : ""),
          "Look at its clocks and its power limit with nvidia-smi -q, and measure again. If it stays low, report the "
          "GPU to its vendor.",
          device.index,
          first.id};
}

}  // namespace

void hold_to_recorded_ranges(Report& report, const Criteria& criteria) {
  for (const DeviceInfo& device : report.devices) {
    std::vector<const Result*> low;
    for (Result& result : report.results) {
      if (result.device != device.index || !is_measured(result)) continue;
      for (const RecordedRange& range : recorded_ranges(device)) {
        if (range.id != result.id) continue;
        const Expectation& placed = result.expectation.emplace(
            place_in_range(result, range, criteria.of(result.probe).tolerance(report, result)));
        // A slow host is no fault of its GPU.
        if (placed.standing == Normality::low && !placed.depends_on_host) low.push_back(&result);
      }
    }
    if (!low.empty() && !has_named_cause(report, device.index)) report.findings.push_back(below_expected(low, device));
  }
}

}  // namespace cudaprobe
