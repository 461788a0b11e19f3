#include "judge/conclusions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/reference.hpp"
#include "judge/conditions.hpp"
#include "model/labels.hpp"

namespace cudaprobe {
namespace {

void flag_impossible_results(Report& report) {
  for (const Result& result : report.results) {
    if (result.share_of_peak <= 1) continue;
    report.findings.push_back({finding_code::above_peak, Severity::warning,
                               fmt::format("{} reads {}, above the physical peak of {} {}.", result_label(result),
                                           format_value(result), format_number(result.peak.value()), result.unit),
                               "Do not rely on this figure. A cache served the data, the work was miscounted, or the "
                               "GPU runs above the clocks that it reports.",
                               result.device, result.id});
  }
}

void flag_blocking_launches(Report& report) {
  const auto setting = report.environment.variables.find("CUDA_LAUNCH_BLOCKING");
  if (report.results.empty() || setting == report.environment.variables.end()) return;
  if (to_integer(setting->second).value_or(0) == 0) return;
  report.findings.push_back({finding_code::launch_blocking, Severity::warning,
                             "CUDA_LAUNCH_BLOCKING makes every launch wait, so launches and short kernels read slow.",
                             "Unset it to measure what programs normally get."});
}

bool has_named_cause(const Report& report, int64_t device) {
  static const std::set<std::string> causes{finding_code::gpu_shared, finding_code::hardware_slowdown,
                                            finding_code::low_clock, finding_code::thermal_slowdown};
  return std::any_of(report.findings.begin(), report.findings.end(),
                     [&](const Finding& finding) { return finding.device == device && causes.contains(finding.code); });
}

Finding below_expected(const std::vector<const Result*>& low, const DeviceInfo& device) {
  const Result& first = *low.front();
  const Expectation& expected = *first.expectation;
  return {finding_code::below_expected,
          Severity::warning,
          fmt::format("{} reached {}, where {} of this model gave {} to {}.{}", result_label(first),
                      format_value(first), format_count(expected.recorded_runs, "recorded run"),
                      format_number(expected.recorded_min), format_number(expected.recorded_max),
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

void draw_conclusions(Report& report, const Criteria& criteria) {
  const auto add = [&](const std::vector<Finding>& findings) {
    report.findings.insert(report.findings.end(), findings.begin(), findings.end());
  };
  set_peaks_as_run(report, criteria);
  for (const ResultGroup& group : group_results(report.results)) add(criteria.of(group.probe).advice(report, group));
  for (const DeviceInfo& device : report.devices) add(judge_telemetry(report.results, device, criteria));
  hold_to_recorded_ranges(report, criteria);
  flag_impossible_results(report);
  flag_blocking_launches(report);
}

// Low is worse than the worst recorded run by more than two healthy GPUs may differ.
double normal_limit(const Report& report, const Result& result, const Criteria& criteria) {
  const Expectation& expected = result.expectation.value();
  const double allowed = criteria.of(result.probe).tolerance(report, result).other_gpu;
  return result.better == Better::higher ? expected.recorded_min * (1 - allowed)
                                         : expected.recorded_max * (1 + allowed);
}

void hold_to_recorded_ranges(Report& report, const Criteria& criteria) {
  for (const DeviceInfo& device : report.devices) {
    std::vector<const Result*> low;
    for (Result& result : report.results) {
      if (result.device != device.index || !is_measured(result)) continue;
      for (const RecordedRange& range : recorded_ranges(device)) {
        if (range.id != result.id) continue;
        const MetricKind kind = criteria.of(result.probe).tolerance(report, result);
        Expectation& placed = result.expectation.emplace(
            Expectation{Normality::normal, range.min, range.max, range.runs, range.gpus, depends_on_host(kind)});
        if (is_beyond(worsening(normal_limit(report, result, criteria), *result.value, result.better), 0))
          placed.standing = Normality::low;
        // A slow host is no fault of its GPU.
        if (placed.standing == Normality::low && !placed.depends_on_host) low.push_back(&result);
      }
    }
    if (!low.empty() && !has_named_cause(report, device.index)) report.findings.push_back(below_expected(low, device));
  }
}

}  // namespace cudaprobe
