#include "judge/criteria.hpp"

#include <algorithm>

namespace cudaprobe {

ProbeCriteria criteria_of_unknown_probe() {
  const auto by_clock = [](const Report& /*report*/, const Result& result) {
    return result.method.clock.value_or("").ends_with("events") ? kernel_kind : other_kind;
  };
  return {.tolerance = by_clock,
          .sensing = always(Sensing::during_kernels),
          .search = nothing,
          .lost = nothing,
          .advice = nothing};
}

std::vector<ResultGroup> fruitless_searches(const Report& report, const Criteria& criteria) {
  const auto worked = [](const Result* candidate) { return candidate->status == Status::ok; };
  std::vector<ResultGroup> fruitless;
  for (const ResultGroup& group : group_results(report.results)) {
    for (ResultGroup& search : split_group(group, criteria.of(group.probe).search)) {
      if (std::none_of(search.results.begin(), search.results.end(), worked)) fruitless.push_back(std::move(search));
    }
  }
  return fruitless;
}

}  // namespace cudaprobe
