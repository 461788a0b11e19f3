#include "judge/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/verdict.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

using DeviceIndex = std::optional<int64_t>;

std::optional<std::string> uuid_of(const Report& report, DeviceIndex index) {
  const DeviceInfo* const device = find_device(report, index);
  return device == nullptr ? std::nullopt : device->uuid;
}

std::set<DeviceIndex> devices_with_results(const Report& report) {
  std::set<DeviceIndex> indices;
  for (const Result& result : report.results) {
    indices.insert(result.device);
    if (result.peer) indices.insert(result.peer);
  }
  return indices;
}

// Each current GPU's counterpart: itself under any index, or else the one with its index, or else the next one left.
std::map<DeviceIndex, DeviceIndex> pair_devices(const Report& baseline, const Report& current) {
  std::map<DeviceIndex, DeviceIndex> partners;
  std::set<DeviceIndex> left = devices_with_results(baseline);
  const auto pair_where = [&](const std::function<bool(DeviceIndex before, DeviceIndex now)>& belong_together) {
    for (const DeviceIndex& now : devices_with_results(current)) {
      const auto found =
          std::find_if(left.begin(), left.end(), [&](DeviceIndex before) { return belong_together(before, now); });
      if (found != left.end() && partners.emplace(now, *found).second) left.erase(found);
    }
  };
  pair_where([&](DeviceIndex before, DeviceIndex now) {
    return uuid_of(current, now) && uuid_of(baseline, before) == uuid_of(current, now);
  });
  pair_where(std::equal_to<>());
  pair_where([](DeviceIndex, DeviceIndex) { return true; });
  return partners;
}

// A pair's id says how it is connected. One that has lost its link must not pass for a new case.
void pair_rerouted(std::vector<ResultPair>& pairs, const std::map<DeviceIndex, DeviceIndex>& partners,
                   std::map<ResultKey, const Result*>& unpaired) {
  for (auto& [before, now] : pairs) {
    if (before != nullptr || !now->peer || !partners.contains(now->device) || !partners.contains(now->peer)) continue;
    const auto found = std::ranges::find_if(unpaired, [&, now = now](const auto& entry) {
      const Result& old = *entry.second;
      return old.device == partners.at(now->device) && old.peer == partners.at(now->peer) && old.probe == now->probe &&
             old.name == now->name;
    });
    if (found == unpaired.end()) continue;
    before = found->second;
    unpaired.erase(found);
  }
}

// The current results in their order, and then what worked in the baseline and has no counterpart.
std::vector<ResultPair> pair_results(const Report& baseline, const Report& current) {
  std::map<ResultKey, const Result*> unpaired;
  for (const Result& result : baseline.results) unpaired[key_of(result)] = &result;
  const auto partners = pair_devices(baseline, current);
  std::vector<ResultPair> pairs;
  for (const Result& result : current.results) {
    const bool has_partners = partners.contains(result.device) && (!result.peer || partners.contains(result.peer));
    const auto found = has_partners ? unpaired.find({partners.at(result.device),
                                                     result.peer ? partners.at(result.peer) : std::nullopt, result.id})
                                    : unpaired.end();
    pairs.push_back({found == unpaired.end() ? nullptr : found->second, &result});
    if (found != unpaired.end()) unpaired.erase(found);
  }
  pair_rerouted(pairs, partners, unpaired);
  for (const Result& result : baseline.results) {
    if (result.status == Status::ok && unpaired.contains(key_of(result))) pairs.push_back({&result, nullptr});
  }
  return pairs;
}

bool is_same_gpu(const Report& baseline, const Report& current, const ResultPair& pair) {
  if (pair.baseline == nullptr || pair.current == nullptr) return false;
  const auto uuid = uuid_of(current, pair.current->device);
  if (uuid_of(baseline, pair.baseline->device) != uuid) return false;
  if (uuid_of(baseline, pair.baseline->peer) != uuid_of(current, pair.current->peer)) return false;
  return uuid || baseline.environment.hostname == current.environment.hostname;
}

ComparedRun describe_run(const Report& report) {
  ComparedRun run{.hostname = report.environment.hostname, .time = report.environment.time};
  if (!report.file.empty()) run.file = report.file;
  for (const DeviceInfo& device : report.devices) run.gpus.push_back(device.name.value_or("unknown GPU"));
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
  for (const auto& [before, now] : pairs) {
    if (now != nullptr) asked.insert(now->id);
  }
  if (gate.baseline) {
    for (const auto& [now, before] : pair_devices(*gate.baseline, current)) present.insert(before);
  }
  std::erase_if(pairs, [&](const ResultPair& pair) {
    if (pair.current != nullptr) return false;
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
      row.passed = comparison.passed = false;
    }
  }
}

Comparison judge_run(const Gate& gate, const Report& current, const Criteria& criteria, bool absent_is_missing) {
  static const Report no_baseline;
  const Report& baseline = gate.baseline ? *gate.baseline : no_baseline;
  std::vector<ResultPair> pairs = pair_results(baseline, current);
  if (!absent_is_missing) keep_asked_for(pairs, gate, current);

  Comparison comparison{.passed = true, .strict = gate.rules.strict, .current = describe_run(current)};
  std::vector<MetricName> metrics;
  bool any_in_common = false;
  for (const ResultPair& pair : pairs) {
    const ComparedResult& row = comparison.rows.emplace_back(
        judge_pair(baseline, pair, is_same_gpu(baseline, current, pair), gate.rules, criteria));
    comparison.passed = comparison.passed && row.passed;
    metrics.push_back({row.id, pair.current == nullptr ? row.unit : pair.current->unit});
    any_in_common = any_in_common || (pair.baseline != nullptr && pair.current != nullptr &&
                                      pair.baseline->status == Status::ok && row.verdict != Verdict::added);
  }
  fail_fruitless_searches(current, criteria, comparison);
  if (gate.baseline) {
    if (!any_in_common) throw nothing_in_common(gate, describe_contents(current), current.error);
    comparison.baseline = describe_run(baseline);
    comparison.differences = find_differences(baseline, current, pairs, criteria);
  }
  check_limit_patterns(gate.rules, metrics);
  for (MetricName& metric : metrics_in(baseline)) metrics.push_back(std::move(metric));
  check_tolerance_patterns(gate.rules, metrics);
  return comparison;
}

}  // namespace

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
  check_tolerance_patterns(gate.rules, metrics_in(*gate.baseline));
}

Comparison compare_live_run(const Gate& gate, Report& current, const Remeasure& remeasure, const Criteria& criteria) {
  const auto judge = [&](const Report& report) {
    return judge_run(gate, report, criteria, /*absent_is_missing=*/false);
  };
  return remeasure ? judge_with_retries(current, judge, remeasure) : judge(current);
}

}  // namespace cudaprobe
