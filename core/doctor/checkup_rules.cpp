#include "doctor/checkup_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "doctor/finding_codes.hpp"
#include "doctor/health_rules.hpp"
#include "doctor/python.hpp"
#include "doctor/software_rules.hpp"
#include "doctor/stress.hpp"
#include "hardware/architecture.hpp"
#include "judge/conclusions.hpp"
#include "judge/health_verdict.hpp"
#include "model/labels.hpp"
#include "probes/links/topology_rules.hpp"
#include "probes/matmul/params.hpp"
#include "probes/memcpy/params.hpp"

namespace cudaprobe {
namespace {

bool has_finding(const std::vector<Finding>& findings, std::optional<int64_t> device,
                 std::initializer_list<std::string_view> codes) {
  return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    return finding.device == device && std::find(codes.begin(), codes.end(), finding.code) != codes.end();
  });
}

std::optional<Finding> explain_failure(const std::string& what, Status status, const std::optional<std::string>& reason,
                                       bool is_quick = false) {
  if (status == Status::ok) return std::nullopt;
  const std::string cause = reason.value_or("no reason given");
  if (status == Status::skipped && is_quick) {
    return Finding{finding_code::gpu_busy, Severity::info,
                   fmt::format("The GPU is busy, so no kernel was run on it: {}.", cause),
                   "Its health was still read. Run doctor again when it is free."};
  }
  if (status == Status::wrong_result) {
    return Finding{finding_code::wrong_result, Severity::error, fmt::format("{} gave a wrong result: {}.", what, cause),
                   "Do not use this GPU. Undo any overclock and look for Xid lines in dmesg; if it still fails, "
                   "replace it."};
  }
  if (status == Status::crashed) {
    return Finding{finding_code::check_crashed, Severity::error, fmt::format("{} crashed: {}.", what, cause),
                   "Look for Xid lines in dmesg, which name the fault."};
  }
  if (status == Status::timed_out) {
    return Finding{finding_code::check_hung, Severity::error, fmt::format("{} {}.", what, cause),
                   "Look for Xid lines in dmesg. If the GPU is merely slow or busy, raise --timeout."};
  }
  return Finding{finding_code::check_not_run, Severity::warning, fmt::format("{} could not run: {}.", what, cause),
                 "If memory is short, free some or ask for less, and run doctor again."};
}

std::string describe_shortfall(const std::string& what, const Result& result, double peak, const char* peak_name) {
  return fmt::format("{} reached {}, {} of {} ({} {}).", what, format_value(result),
                     format_percent(*result.value / peak, 0), peak_name, format_number(peak), result.unit);
}

std::optional<Finding> judge_matmul_rate(const std::string& what, const Result& result, const Telemetry& seen,
                                         const DeviceInfo& device) {
  // The power cap rightly lowers the clock, on small cards by half.
  const bool clocked = seen.sm_clock_mhz && device.sm_clock_khz > 0;
  const double peak = *result.peak * (clocked ? std::min(1.0, static_cast<double>(*seen.sm_clock_mhz) * 1e3 /
                                                                  static_cast<double>(*device.sm_clock_khz))
                                              : 1);
  if (*result.value >= (clocked ? 0.35 : 0.2) * peak) return std::nullopt;
  return Finding{
      finding_code::slow_matmul, Severity::warning,
      describe_shortfall(what, result, peak, clocked ? "the peak at the clock it ran at" : "the peak"),
      "Run 'cudaprobe matmul' to see whether cuBLAS is slow too, and compare with another GPU of this model."};
}

std::optional<Finding> judge_memory_rate(const Result& result) {
  if (*result.value >= 0.6 * *result.peak) return std::nullopt;
  return Finding{finding_code::slow_memory, Severity::warning,
                 describe_shortfall("A copy within the GPU", result, *result.peak, "the memory's peak"),
                 "See whether the memory clock is held down, with nvidia-smi -q -d CLOCK."};
}

std::optional<Finding> judge_transfer_rate(const Result& result, const Telemetry& seen) {
  // A degraded link has a finding of its own, so the copy is held to the link as it ran.
  const auto link = pcie_gb_per_second(seen.pcie_generation.value_or(0), seen.pcie_width.value_or(0));
  const double peak = seen.readings >= 2 ? link.value_or(*result.peak) : *result.peak;
  if (*result.value >= 0.6 * peak) return std::nullopt;
  const std::string message =
      describe_shortfall(result.name == "h2d" ? "A pinned copy to the GPU" : "A pinned copy from the GPU", result, peak,
                         "the link's peak");
  // A hop of half the speed keeps every copy below this share. Other people's traffic lets some through faster.
  const double fastest = *result.work.bytes / *std::min_element(result.seconds.begin(), result.seconds.end()) / 1e9;
  if (fastest >= 0.45 * peak) {
    return Finding{finding_code::modest_transfer, Severity::info, message,
                   "That is common on a shared host, where others load its memory and PCIe switches. If this host is "
                   "yours alone and idle, check that all its memory channels are filled."};
  }
  return Finding{finding_code::slow_transfer, Severity::warning, message,
                 "Look for a slower bridge between the CPU and the GPU with lspci -tv, for other traffic through it, "
                 "and for host buffers on a far NUMA node."};
}

// What a healthy GPU reaches of its peak varies by model, so each floor lies well below the usual range.
std::optional<Finding> judge_rate(const Result& result, const DeviceInfo& device) {
  if (!is_measured(result) || !result.peak) return std::nullopt;
  const Telemetry seen = result.telemetry.value_or(Telemetry{});
  if (is_matmul(result)) return judge_matmul_rate("Matmul", result, seen, device);
  // Our mma kernel stands in where cuBLAS is missing, and newer GPUs reach their peak only with other instructions.
  if (result.probe == stress_probe && result.name == "sustained" &&
      !result.method.variant.value_or("").starts_with("mma"))
    return judge_matmul_rate("Under stress, matmul", result, seen, device);
  if (!is_copy(result) || device.mig == true) return std::nullopt;
  return result.name == "d2d" ? judge_memory_rate(result) : judge_transfer_rate(result, seen);
}

std::optional<Finding> judge_decline(const Report& report, const GpuCheckup& gpu) {
  std::string message;
  for (const ResultGroup& group : group_results(report.results)) {
    if (group.device != gpu.device || group.probe != stress_probe) continue;
    const Result* const initial = group.measured("initial");
    const Result* const sustained = group.measured("sustained");
    if (initial == nullptr || sustained == nullptr || *sustained->value >= lowest_sustained_share * *initial->value)
      continue;
    message = fmt::format("Under stress, matmul fell from {} to {}.", format_value(*initial), format_value(*sustained));
  }
  // The two rates see only the ends of the run.
  if (const auto began = gpu.stress->slowed_at_seconds) {
    if (message.empty())
      message = fmt::format("Under stress, matmul spent a while below {} of its initial rate.",
                            format_percent(lowest_sustained_share, 0));
    message += fmt::format(" It began to slow {} into the run.", format_duration(*began));
  }
  if (message.empty()) return std::nullopt;
  return Finding{finding_code::stress_decline, Severity::error, message,
                 "Long jobs get the lower rate. Check the cooling and the power limit."};
}

void judge_held_back(const GpuCheckup& gpu, std::vector<Finding>& findings) {
  constexpr double notable_slowdown_seconds = 1;
  constexpr double stray_share = 0.01;
  const auto began = gpu.stress->held_back_at_seconds;
  if (!gpu.stress->throttle_seconds) return;
  for (const auto& [reason, seconds] : *gpu.stress->throttle_seconds) {
    // The hardware slowdown shows for an instant whenever the clocks change, which adds up in a long run.
    const bool is_stray = reason == "hw-slowdown" && !began && seconds < stray_share * gpu.stress->seconds;
    if (!is_slowdown(reason) || is_stray || seconds < notable_slowdown_seconds) continue;
    findings.push_back(
        {finding_code::stress_slowdown, Severity::error,
         fmt::format("Under stress, the GPU was held back by {} for {}{}.", reason, format_duration(seconds),
                     began ? fmt::format(", first {} into the run", format_duration(*began)) : ""),
         "Check the cooling, the power supplies and the GPU's power cables."});
  }
}

std::vector<Finding> judge_work(const Report& report, const GpuCheckup& gpu, const DeviceInfo& device) {
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  for (const ComputeCheck& check : gpu.checks) {
    // A context that failed has its own diagnosis.
    if (check.name == "context" && check.status != Status::skipped) continue;
    add(explain_failure(fmt::format("The {} test", check.name), check.status, check.reason, report.checkup->quick));
  }
  const bool shared = has_finding(report.findings, gpu.device, {finding_code::gpu_shared});
  for (const Result& result : report.results) {
    if (result.device != gpu.device) continue;
    // Both rates of a stress run carry its one fault.
    if (result.probe == stress_probe && has_finding(findings, std::nullopt, {finding_code::wrong_result})) continue;
    add(explain_failure(result_label(result), result.status, result.reason));
    if (!shared) add(judge_rate(result, device));
  }
  if (gpu.stress && !shared) add(judge_decline(report, gpu));
  if (gpu.stress) judge_held_back(gpu, findings);
  if (device.compute_mode == "exclusive-process") {
    findings.push_back({finding_code::exclusive_mode, Severity::info, "The compute mode admits one process at a time.",
                        "A second one gets error 46. Use MPS to share the GPU."});
  }
  if (!gpu.health && report.checkup->software.nvml_gpu_count) {
    findings.push_back({finding_code::nvml_unavailable, Severity::info,
                        "Its health was not checked, since NVML does not list it.",
                        "Check that nvidia-smi -L shows it."});
  }
  for (Finding& finding : findings) finding.device = gpu.device;
  return findings;
}

// Where two stages see one cause, the first to name it stands, unless the second finds it graver.
void add_new_findings(Report& report, const std::vector<Finding>& more) {
  const std::vector<Finding> known = report.findings;
  for (const Finding& finding : more) {
    if (finding.code == finding_code::gpu_held && has_finding(known, finding.device, {finding_code::gpu_shared}))
      continue;
    const auto same = std::ranges::find_if(known, [&](const Finding& one) {
      return !finding.subject && one.device == finding.device && one.code == finding.code;
    });
    if (same == known.end()) {
      report.findings.push_back(finding);
    } else if (finding.severity > same->severity) {
      report.findings[same - known.begin()] = finding;
    }
  }
}

// Drops the findings that another of the same GPU explains.
void drop_symptoms(Report& report) {
  const std::vector<Finding> all = report.findings;
  std::erase_if(report.findings, [&](const Finding& finding) {
    if (finding.code == finding_code::below_expected)
      return has_finding(all, finding.device, {finding_code::power_limit_lowered});
    const bool is_slowdown =
        finding.code == finding_code::thermal_slowdown || finding.code == finding_code::hardware_slowdown;
    return is_slowdown && finding.severity != Severity::error &&
           has_finding(all, finding.device, {finding_code::stress_slowdown});
  });
}

bool is_unchecked(const Finding& finding) {
  return finding.code == finding_code::xid_unchecked || finding.code == finding_code::nvml_unavailable ||
         finding.code == finding_code::topology_unchecked;
}

}  // namespace

void judge_checkup(Report& report, bool strict) {
  draw_conclusions(report, criteria_with_stress());
  const auto add_new = [&report](const std::vector<Finding>& more) { add_new_findings(report, more); };
  const Checkup& checkup = report.checkup.value();
  add_new(judge_software(checkup.software, report.environment));
  const auto missing = find_missing_gpus(report);
  if (missing || !checkup.software.cuda_gpu_count)
    add_new(explain_unstarted_gpus(report, missing ? missing->severity : Severity::error));
  if (missing) add_new({*missing});
  std::vector<Finding> of_gpus;
  for (const GpuCheckup& gpu : checkup.checkups) {
    const DeviceInfo* const device = find_device(report, gpu.device);
    for (const auto& stage : {device == nullptr ? std::vector<Finding>{} : judge_work(report, gpu, *device),
                              gpu.health ? judge_health(*gpu.health, device) : std::vector<Finding>{}}) {
      of_gpus.insert(of_gpus.end(), stage.begin(), stage.end());
    }
  }
  for (Finding& finding : of_gpus) {
    // Beside GPUs that work, a card without instances may just be waiting for a job to make them.
    if (finding.code == finding_code::mig_no_instances && !finding.device && !report.devices.empty())
      finding.severity = Severity::warning;
  }
  add_new(of_gpus);
  drop_symptoms(report);
  add_new(judge_xids(report));
  if (report.topology) add_new(judge_topology(*report.topology, report.devices));
  add_new(judge_python(report));
  for (Finding& finding : report.findings) {
    if (strict && is_unchecked(finding)) finding.severity = Severity::warning;
  }
  std::stable_sort(report.findings.begin(), report.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
}

}  // namespace cudaprobe
