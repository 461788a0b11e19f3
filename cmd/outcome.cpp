#include "cmd/outcome.hpp"

#include <algorithm>

namespace cudaprobe {

bool measurements_succeeded(const Report& report) {
  bool any_worked = report.results.empty();
  for (const ResultGroup& group : group_results(report.results)) {
    const auto& results = group.results;
    const bool worked =
        std::any_of(results.begin(), results.end(), [](const Result* one) { return one->status == Status::ok; });
    const bool failed =
        std::any_of(results.begin(), results.end(), [](const Result* one) { return is_failure(one->status); });
    if (group.probe == "sweep" ? !worked : failed) return false;
    any_worked = any_worked || worked;
  }
  return any_worked;
}

}  // namespace cudaprobe
