#include "analysis/conclusions.hpp"

#include <fmt/format.h>

#include "analysis/memory_kinds.hpp"
#include "analysis/memory_levels.hpp"
#include "analysis/patterns.hpp"
#include "analysis/ranking.hpp"
#include "analysis/startup_advice.hpp"
#include "analysis/study_advice.hpp"
#include "analysis/telemetry.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

std::optional<Finding> explain_startup(const ResultGroup& group, const DeviceInfo* device) {
  const Result* const driver = group.measured("driver");
  const Result* const context = group.measured("context");
  const Result* const allocation = group.measured("first-malloc");
  const Result* const launch = group.measured("first-launch");
  if (driver == nullptr || context == nullptr || allocation == nullptr || launch == nullptr) return std::nullopt;
  const double total = *driver->value + *context->value + *allocation->value + *launch->value;
  Finding finding{
      "startup_cost", Severity::info,
      fmt::format("It takes {} ms to finish a first kernel: {} to start the driver, {} to create the context, "
                  "and {} ms for the first allocation and launch.",
                  format_number(total), format_value(*driver), format_value(*context),
                  format_number(*allocation->value + *launch->value))};
  const Result* const first = group.measured("implicit-first-call");
  const Result* const second = group.measured("implicit-second-call");
  if (first != nullptr && second != nullptr) {
    finding.message += fmt::format(" A bare first cudaMalloc pays for the start-up: {}, against {} for the second.",
                                   format_value(*first), format_value(*second));
  }
  finding.advice = "Call cudaSetDevice early, outside anything you time.";
  if (device != nullptr && device->persistence_mode == false) {
    *finding.advice += " Persistence mode is off; nvidia-persistenced would keep the driver ready between processes.";
  }
  return finding;
}

std::optional<Finding> advise_on_pinning(const ResultGroup& group) {
  std::vector<std::string> ratios;
  const auto curves = transfer_curves(group);
  for (const TransferCurve& pinned : curves) {
    for (const TransferCurve& pageable : curves) {
      if (pinned.memory != "pinned" || pageable.memory != "pageable" || pinned.direction != pageable.direction)
        continue;
      const Result* const fast = pinned.largest();
      const Result* const slow = pageable.largest();
      if (fast == nullptr || slow == nullptr || transfer_bytes(*fast) != transfer_bytes(*slow)) continue;
      ratios.push_back(fmt::format("{:.1f} times the pageable rate {} at {}", *fast->value / *slow->value,
                                   to_lower(direction_title(pinned.direction)),
                                   format_exact_bytes(transfer_bytes(*fast))));
    }
  }
  if (ratios.empty()) return std::nullopt;
  return Finding{"pinned_gain", Severity::info, fmt::format("Pinned memory reaches {}.", join(ratios, ", and "))};
}

std::optional<Finding> advise_on_graphs(const ResultGroup& group) {
  const Result* const streamed = group.measured("back-to-back");
  const Result* const node = group.measured("graph-node");
  if (streamed == nullptr || node == nullptr) return std::nullopt;
  return Finding{"graph_gain", Severity::info,
                 fmt::format("In a chain of short kernels, each costs {} as a launch and {} as a graph node.",
                             format_value(*streamed), format_value(*node))};
}

std::optional<Finding> conclude_group(const Report& report, const ResultGroup& group) {
  if (group.probe == "init-cost") return explain_startup(group, find_device(report, group.device));
  if (group.probe == "memcpy") return advise_on_pinning(group);
  if (group.probe == "launch") return advise_on_graphs(group);
  if (group.probe == "memory") return explain_memory(group, find_device(report, group.device));
  if (group.probe == "sweep") return is_study(group) ? conclude_study(group) : recommend_block(group);
  return std::nullopt;
}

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

void draw_conclusions(Report& report) {
  const auto add = [&](const std::vector<Finding>& findings) {
    report.findings.insert(report.findings.end(), findings.begin(), findings.end());
  };
  rank_sweeps(report.results);
  for (const ResultGroup& group : group_results(report.results)) {
    if (auto finding = conclude_group(report, group)) {
      finding->device = group.device;
      finding->subject = group.subject;
      report.findings.push_back(std::move(*finding));
    }
    if (group.probe == "init-cost") add(advise_on_startup(group));
    if (group.probe == "memcpy") add(advise_on_memory_kinds(group));
    add(advise_on_patterns(group));
  }
  for (const DeviceInfo& device : report.devices) add(judge_telemetry(report.results, device));
  flag_impossible_results(report);
  flag_blocking_launches(report);
}

}  // namespace cudaprobe
