#include "judge/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/conclusions.hpp"
#include "judge/conditions.hpp"
#include "judge/pairing.hpp"
#include "judge/verdict.hpp"

namespace cudaprobe {
namespace {

ComparedRun describe_run(const Report& report) {
  ComparedRun run{
      .hostname = report.environment.hostname, .time = report.environment.time, .label = report.environment.label};
  if (!report.file.empty()) run.file = report.file;
  for (const DeviceInfo& device : report.devices) run.gpus.push_back(device.name.value_or("unknown GPU"));
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::info) continue;
    const bool names_gpu = finding.device && report.devices.size() > 1;
    run.warnings.push_back(names_gpu ? fmt::format("GPU {}: {}", *finding.device, finding.message) : finding.message);
  }
  return run;
}

std::vector<MetricName> metrics_in(const Report& report) {
  std::vector<MetricName> names;
  names.reserve(report.results.size());
  for (const Result& result : report.results) names.push_back({result.id, result.unit});
  return names;
}

std::string describe_contents(const Report& report) {
  for (const Result& result : report.results) {
    if (result.status == Status::ok)
      return fmt::format("has {}results such as {}", result.value ? "" : "untimed ", result.id);
  }
  if (report.error) return fmt::format("ended with {}: {}", report.error->code, report.error->message);
  return "has no result that worked";
}

Error nothing_in_common(const Gate& gate, const std::string& current_contents,
                        const std::optional<ErrorInfo>& current_error = std::nullopt) {
  return input_error(fmt::format("no results in common: the baseline {} {}, and the current run {}",
                                 gate.baseline->file, describe_contents(*gate.baseline), current_contents),
                     current_error ? current_error->advice : "Record the baseline with the same command and options.");
}

// Of the results that only the baseline has, keeps those of GPUs that have gone, if this run asked for them.
void keep_asked_for(std::vector<ResultPair>& pairs, const Gate& gate, const Report& current) {
  std::set<DeviceIndex> present;
  std::set<std::string> asked;
  for (const ResultPair& pair : pairs) {
    if (pair.current != nullptr) asked.insert(pair.current->id);
  }
  if (gate.baseline) {
    for (const auto& [now, before] : pair_devices(*gate.baseline, current)) present.insert(before);
  }
  std::erase_if(pairs, [&](const ResultPair& pair) {
    if (pair.current != nullptr) return false;
    if (pair.absent_from) return !asked.contains(pair.baseline->id) || !gate.asks_for_every_gpu;
    const bool is_here =
        present.contains(pair.baseline->device) && (!pair.baseline->peer || present.contains(pair.baseline->peer));
    return !gate.asks_for_every_gpu || is_here || !asked.contains(pair.baseline->id);
  });
}

// A new candidate may fail, but not every candidate of a new search. Row i is about result i.
void fail_fruitless_searches(const Report& current, const Criteria& criteria, Comparison& comparison) {
  for (const ResultGroup& group : fruitless_searches(current, criteria)) {
    for (const Result* result : group.results) {
      ComparedResult& row = comparison.rows[static_cast<size_t>(result - current.results.data())];
      if (row.verdict != Verdict::added || !is_failure(result->status)) continue;
      row.verdict = Verdict::now_failing;
      row.passed = false;
    }
  }
}

// What no row shows as a change, and what would make a pass mean less than it says.
std::vector<std::string> find_warnings(const Gate& gate, const Report& current, const std::vector<ResultPair>& pairs,
                                       const Criteria& criteria) {
  std::vector<std::string> warnings;
  // Such a figure would pass for faster, or meet any floor.
  for (const Result& result : current.results) {
    const auto peak = peak_at_measured_clock(result, find_device(current, result.device));
    if (!peak || !is_measured(result) || result.better != Better::higher || *result.value <= *peak) continue;
    warnings.push_back(fmt::format("{} reads {}, above the physical peak of {}.", with_peer(result.id, result.peer),
                                   format_value(result), format_number(*peak)));
  }
  if (!gate.baseline) return warnings;
  for (const auto& [before, now, absent_from] : pairs) {
    if (before == nullptr || now == nullptr || !is_failure(before->status) || !is_failure(now->status)) continue;
    // Any other failure fails its row.
    if (now->status != Status::failed) continue;
    // The user's own kernel need not work at every block size.
    if (!current.swept_files.empty() && criteria.of(now->probe).search(*now)) continue;
    warnings.push_back(fmt::format("{} failed in both runs, now with {}: {}.", with_peer(now->id, now->peer),
                                   name_of(now->status), now->reason.value_or("no reason given")));
  }
  const auto partners = pair_devices(*gate.baseline, current);
  for (const DeviceInfo& device : current.devices) {
    if (!partners.contains(device.index)) {
      warnings.push_back(fmt::format("GPU {} was not compared: the baseline has no {}.", device.index,
                                     device.name.value_or("GPU of its model")));
      continue;
    }
    const DeviceInfo* const partner = find_device(*gate.baseline, partners.at(device.index));
    if (partner == nullptr || !partner->name || !device.name || partner->name == device.name) continue;
    warnings.push_back(
        fmt::format("GPU {} ({}) was compared with another model ({}).", device.index, *device.name, *partner->name));
  }
  return warnings;
}

// Row i is about pair i. Any other trouble, or no figure of the GPU's own, leaves open where the fault lies.
bool is_only_host_slower(const Comparison& comparison, const Report& baseline, const std::vector<ResultPair>& pairs,
                         const Criteria& criteria) {
  std::set<DeviceIndex> slower;
  std::set<DeviceIndex> held;
  for (size_t i = 0; i < pairs.size(); ++i) {
    const ComparedResult& row = comparison.rows[i];
    const bool is_worse = row.verdict == Verdict::slower || is_undecided(row);
    const Result* const before = pairs[i].baseline;
    const DependsOn depends_on =
        row.change ? criteria.of(before->probe).tolerance(baseline, *before).depends_on : DependsOn::either;
    if (is_worse && depends_on == DependsOn::host && !row.gpu_shared) {
      if (!row.passed) slower.insert(row.device);
    } else if (is_worse || !row.passed) {
      return false;
    } else if (depends_on == DependsOn::gpu) {
      held.insert(row.device);
    }
  }
  return comparison.warnings.empty() && comparison.faults.empty() && !slower.empty() &&
         std::ranges::includes(held, slower);
}

// A baseline that reads low, or that ended early, would let a regression pass.
void require_sound_baseline(const Report& baseline) {
  const auto refuse = [&](const std::string& why) {
    throw input_error(fmt::format("{} cannot serve as a baseline. {}", baseline.file, why),
                      "Take another baseline, on an idle and healthy GPU.");
  };
  if (baseline.error) refuse(fmt::format("Its run ended with {}: {}.", baseline.error->code, baseline.error->message));
  if (const Finding* const finding = why_figures_read_low(baseline)) refuse(finding->message);
}

bool was_shared_in(const Report& report, DeviceIndex device) {
  const auto shows_it = [&](const Result& result) {
    return result.device == device && result.telemetry && was_shared(*result.telemetry);
  };
  const auto says_it = [&](const Finding& finding) {
    return finding.device.value_or(device.value_or(0)) == device && finding.code == finding_code::gpu_shared;
  };
  return std::ranges::any_of(report.results, shows_it) || std::ranges::any_of(report.findings, says_it);
}

// What all the pairs of one current GPU have in common.
PairContext context_of(const Report& baseline, const Report& current, DeviceIndex device, const Criteria& criteria) {
  PairContext context{.same_cpu = baseline.environment.cpu == current.environment.cpu,
                      .gpu_shared = was_shared_in(current, device),
                      .has_own_kernels = !current.swept_files.empty()};
  if (!device) return context;
  context.link_fault = link_fault(current.results, *device, criteria);
  if (const DeviceIndex partner = pair_devices(baseline, current)[device]; partner && !context.link_fault) {
    context.link_fault = link_shortfall(link_under_load(current.results, *device, criteria),
                                        link_under_load(baseline.results, *partner, criteria));
  }
  return context;
}

Comparison judge_run(const Gate& gate, const Report& current, const Criteria& criteria, bool absent_is_missing) {
  static const Report no_baseline;
  const Report& baseline = gate.baseline ? *gate.baseline : no_baseline;
  std::vector<ResultPair> pairs = pair_results(baseline, current);
  if (!absent_is_missing) keep_asked_for(pairs, gate, current);

  Comparison comparison{.strict = gate.rules.strict, .current = describe_run(current)};
  std::vector<MetricName> metrics;
  bool any_in_common = false;
  std::map<DeviceIndex, PairContext> contexts;
  for (const ResultPair& pair : pairs) {
    const DeviceIndex device = pair.current == nullptr ? std::nullopt : pair.current->device;
    if (!contexts.contains(device)) contexts[device] = context_of(baseline, current, device, criteria);
    PairContext& context = contexts[device];
    context.same_gpu = is_same_gpu(baseline, current, pair);
    const ComparedResult& row = comparison.rows.emplace_back(judge_pair(baseline, pair, context, gate.rules, criteria));

    metrics.push_back({row.id, pair.current == nullptr ? row.unit : pair.current->unit});
    any_in_common = any_in_common || (pair.baseline != nullptr && pair.current != nullptr &&
                                      pair.baseline->status == Status::ok && row.verdict != Verdict::added);
  }
  fail_fruitless_searches(current, criteria, comparison);
  if (gate.baseline) {
    if (!any_in_common) throw nothing_in_common(gate, describe_contents(current), current.error);
    require_sound_baseline(baseline);
    comparison.baseline = describe_run(baseline);
    comparison.differences = find_differences(baseline, current, pairs, criteria);
  }
  comparison.warnings = find_warnings(gate, current, pairs, criteria);
  hold_faults_against(current, comparison);
  comparison.only_host_slower = is_only_host_slower(comparison, baseline, pairs, criteria);
  check_limit_patterns(gate.rules, metrics);
  for (MetricName& metric : metrics_in(baseline)) metrics.push_back(std::move(metric));
  check_tolerance_patterns(gate.rules, metrics);
  return comparison;
}

}  // namespace

const Finding* why_figures_read_low(const Report& report) {
  // Low clocks are left out, since people lock them to steady a benchmark.
  static const std::set<std::string> codes{finding_code::gpu_shared, finding_code::hardware_slowdown,
                                           finding_code::thermal_slowdown};
  const auto found =
      std::ranges::find_if(report.findings, [](const Finding& finding) { return codes.contains(finding.code); });
  return found == report.findings.end() ? nullptr : &*found;
}

void hold_faults_against(const Report& current, Comparison& comparison, bool warnings_fail) {
  std::vector<std::string>& faults = comparison.faults;
  faults.clear();
  if (current.error)
    faults.push_back(fmt::format("The current run ended with {}: {}.", current.error->code, current.error->message));
  for (const Finding& finding : current.findings) {
    const bool fails = finding.severity == Severity::error || (warnings_fail && finding.severity == Severity::warning);
    if (!fails || (current.error && current.error->code == finding.code)) continue;
    faults.push_back(fmt::format("The current run found {}: {}", finding.code, finding.message));
  }
  comparison.passed = has_passed(comparison);
}

Comparison compare_saved_run(const Gate& gate, const Report& current, const Criteria& criteria) {
  return judge_run(gate, current, criteria, /*absent_is_missing=*/true);
}

void check_gate(const Gate& gate, const std::vector<std::string>& probes) {
  check_limit_probes(gate.rules, probes);
  if (!gate.baseline) return;
  const auto& results = gate.baseline->results;
  const auto usable = [&](const Result& result) {
    return result.status == Status::ok && std::find(probes.begin(), probes.end(), result.probe) != probes.end();
  };
  if (std::none_of(results.begin(), results.end(), usable)) {
    throw nothing_in_common(gate, "is of " + join_words(probes, "or"));
  }
  require_sound_baseline(*gate.baseline);
  check_tolerance_patterns(gate.rules, metrics_in(*gate.baseline));
}

Comparison compare_live_run(const Gate& gate, Report& current, const Remeasure& remeasure, const Criteria& criteria) {
  const auto judge = [&](const Report& report) {
    return judge_run(gate, report, criteria, /*absent_is_missing=*/false);
  };
  return remeasure ? judge_with_retries(current, judge, remeasure) : judge(current);
}

}  // namespace cudaprobe
