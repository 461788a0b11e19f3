#include "model/result_group.hpp"

#include <algorithm>

namespace cudaprobe {

const Result* ResultGroup::measured(std::string_view name) const {
  for (const Result* result : results) {
    if (result->name == name && is_measured(*result)) return result;
  }
  return nullptr;
}

std::vector<ResultGroup> group_results(const std::vector<Result>& results) {
  std::vector<ResultGroup> groups;
  std::map<std::pair<std::optional<int64_t>, std::string>, size_t> positions;
  for (const Result& result : results) {
    const auto [position, added] = positions.try_emplace({result.device, result.probe}, groups.size());
    if (added) groups.push_back({result.device, result.probe, result.probe, {}});
    groups[position->second].results.push_back(&result);
  }
  return groups;
}

std::vector<ResultGroup> split_group(const ResultGroup& group, const SubjectOf& subject_of) {
  std::vector<ResultGroup> parts;
  std::map<std::string, size_t> positions;
  for (const Result* result : group.results) {
    const auto subject = subject_of(*result);
    if (!subject) continue;
    const auto [position, added] = positions.try_emplace(*subject, parts.size());
    if (added) parts.push_back({group.device, group.probe, *subject, {}});
    parts[position->second].results.push_back(result);
  }
  return parts;
}

std::vector<const Result*> fastest_first(const std::vector<const Result*>& results) {
  std::vector<const Result*> measured;
  std::copy_if(results.begin(), results.end(), std::back_inserter(measured),
               [](const Result* result) { return is_measured(*result); });
  const auto cost = [](const Result* one) { return one->better == Better::higher ? -*one->value : *one->value; };
  std::stable_sort(measured.begin(), measured.end(),
                   [&](const Result* a, const Result* b) { return cost(a) < cost(b); });
  return measured;
}

}  // namespace cudaprobe
