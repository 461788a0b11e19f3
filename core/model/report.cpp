#include "model/report.hpp"

#include <algorithm>

namespace cudaprobe {

std::string tool_version() { return CUDAPROBE_VERSION; }

const DeviceInfo* find_device(const Report& report, std::optional<int64_t> index) {
  for (const DeviceInfo& device : report.devices) {
    if (device.index == index) return &device;
  }
  return nullptr;
}

Report only_device(Report report, int64_t index) {
  const auto of_another_device = [index](const auto& entry) { return entry.device && entry.device != index; };
  std::erase_if(report.devices, [index](const DeviceInfo& device) { return device.index != index; });
  if (report.checkup) std::erase_if(report.checkup->checkups, of_another_device);
  std::erase_if(report.results, of_another_device);
  std::erase_if(report.findings, of_another_device);
  if (report.comparison) {
    auto& rows = report.comparison->rows;
    std::erase_if(rows, of_another_device);
    report.comparison->passed = std::all_of(rows.begin(), rows.end(), [](const auto& row) { return row.passed; });
  }
  return report;
}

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
    const std::string subject = result.probe == "sweep" ? "sweep/" + result.name : result.probe;
    const auto [position, added] = positions.try_emplace({result.device, subject}, groups.size());
    if (added) groups.push_back({result.device, result.probe, subject, {}});
    groups[position->second].results.push_back(&result);
  }
  return groups;
}

}  // namespace cudaprobe
