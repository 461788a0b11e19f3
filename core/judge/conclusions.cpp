#include "judge/conclusions.hpp"

#include <fmt/format.h>

#include "judge/expectations.hpp"
#include "judge/peaks_as_run.hpp"
#include "judge/telemetry_rules.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

void flag_impossible_results(Report& report) {
  for (const Result& result : report.results) {
    if (result.share_of_peak <= 1) continue;
    report.findings.push_back({"above_peak", Severity::warning,
                               fmt::format("{} reads {}, above the physical peak of {} {}.", result.id,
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
  report.findings.push_back({"launch_blocking", Severity::warning,
                             "CUDA_LAUNCH_BLOCKING makes every launch wait, so launches and short kernels read slow.",
                             "Unset it to measure what programs normally get."});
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

}  // namespace cudaprobe
