#include "judge/pairing.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace cudaprobe {
namespace {

std::optional<std::string> fact_of(const Report& report, DeviceIndex index, DeviceInfo::Text DeviceInfo::*fact) {
  const DeviceInfo* const device = find_device(report, index);
  return device == nullptr ? std::nullopt : device->*fact;
}

std::optional<std::string> uuid_of(const Report& report, DeviceIndex index) {
  return fact_of(report, index, &DeviceInfo::uuid);
}

std::set<DeviceIndex> devices_with_results(const Report& report) {
  std::set<DeviceIndex> indices;
  for (const Result& result : report.results) {
    indices.insert(result.device);
    if (result.peer) indices.insert(result.peer);
  }
  return indices;
}

// Whether a run that lacks this result of the baseline has lost something.
bool is_due(const Result& result) { return result.status == Status::ok && !(result.trial && result.trial->explored); }

const Result* find_counterpart(const std::map<ResultKey, const Result*>& baseline,
                               const std::map<DeviceIndex, DeviceIndex>& partners, const Result& now) {
  if (!partners.contains(now.device) || (now.peer && !partners.contains(now.peer))) return nullptr;
  const DeviceIndex device = partners.at(now.device);
  const DeviceIndex peer = now.peer ? partners.at(now.peer) : std::nullopt;
  if (const auto found = baseline.find({device, peer, now.id}); found != baseline.end()) return found->second;
  if (!now.peer || peer != device) return nullptr;
  // Both GPUs of this pair are served by one, so any pair of that one stands for it.
  for (const auto& [key, before] : baseline) {
    if (before->device == device && before->peer && before->id == now.id) return before;
  }
  return nullptr;
}

// A pair's id says how it is connected. One that has lost its link must not pass for a new case.
void pair_rerouted(const Report& baseline, const std::map<DeviceIndex, DeviceIndex>& partners,
                   std::set<const Result*>& paired, std::vector<ResultPair>& pairs) {
  for (ResultPair& pair : pairs) {
    const Result& now = *pair.current;
    if (pair.baseline != nullptr || !now.peer || !partners.contains(now.device) || !partners.contains(now.peer))
      continue;
    const auto found = std::ranges::find_if(baseline.results, [&](const Result& old) {
      return old.device == partners.at(now.device) && old.peer == partners.at(now.peer) && old.probe == now.probe &&
             old.name == now.name && !paired.contains(&old);
    });
    if (found == baseline.results.end()) continue;
    pair.baseline = &*found;
    paired.insert(pair.baseline);
  }
}

// What each GPU lacks of a counterpart that serves several. Another of them having it must not hide that.
void add_absent_from_sharers(const Report& baseline, const Report& current,
                             const std::map<DeviceIndex, DeviceIndex>& partners, const std::set<const Result*>& paired,
                             std::vector<ResultPair>& pairs) {
  std::set<ResultKey> present;
  for (const Result& result : current.results) present.insert(key_of(result));
  for (const auto& [now, partner] : partners) {
    const DeviceInfo* const device = find_device(current, now);
    if (device == nullptr || is_only_a_peer(current, *device)) continue;
    for (const Result& before : baseline.results) {
      if (before.device != partner || before.peer || !is_due(before) || !paired.contains(&before)) continue;
      if (!present.contains({now, std::nullopt, before.id})) pairs.push_back({&before, nullptr, now});
    }
  }
}

}  // namespace

std::map<DeviceIndex, DeviceIndex> pair_devices(const Report& baseline, const Report& current) {
  using Test = std::function<bool(DeviceIndex before, DeviceIndex now)>;
  const std::set<DeviceIndex> all = devices_with_results(baseline);
  std::set<DeviceIndex> left = all;
  std::map<DeviceIndex, DeviceIndex> partners;
  const auto pair_where = [&](const Test& belong_together) {
    for (const DeviceIndex& now : devices_with_results(current)) {
      const auto found =
          std::find_if(left.begin(), left.end(), [&](DeviceIndex before) { return belong_together(before, now); });
      if (found != left.end() && partners.emplace(now, *found).second) left.erase(found);
    }
  };
  const Test same_model = [&](DeviceIndex before, DeviceIndex now) {
    const auto model = fact_of(current, now, &DeviceInfo::name);
    return model && fact_of(baseline, before, &DeviceInfo::name) == model;
  };
  pair_where([&](DeviceIndex before, DeviceIndex now) {
    return uuid_of(current, now) && uuid_of(baseline, before) == uuid_of(current, now);
  });
  pair_where([&](DeviceIndex before, DeviceIndex now) { return before == now && same_model(before, now); });
  pair_where(same_model);
  // This also takes in a GPU that gave no result at all.
  for (const DeviceInfo& device : current.devices) {
    const auto found =
        std::find_if(all.begin(), all.end(), [&](DeviceIndex before) { return same_model(before, device.index); });
    if (found != all.end()) partners.emplace(device.index, *found);
  }
  pair_where(std::equal_to<>());
  pair_where([](DeviceIndex, DeviceIndex) { return true; });
  return partners;
}

std::vector<ResultPair> pair_results(const Report& baseline, const Report& current) {
  std::map<ResultKey, const Result*> by_key;
  for (const Result& result : baseline.results) by_key[key_of(result)] = &result;
  const auto partners = pair_devices(baseline, current);
  std::vector<ResultPair> pairs;
  std::set<const Result*> paired;
  for (const Result& result : current.results) {
    paired.insert(pairs.emplace_back(ResultPair{find_counterpart(by_key, partners, result), &result}).baseline);
  }
  pair_rerouted(baseline, partners, paired, pairs);
  add_absent_from_sharers(baseline, current, partners, paired, pairs);
  for (const Result& result : baseline.results) {
    if (is_due(result) && !paired.contains(&result)) pairs.push_back({&result, nullptr});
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

}  // namespace cudaprobe
