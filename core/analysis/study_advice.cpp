#include "analysis/study_advice.hpp"

#include "analysis/advice_parts.hpp"
#include "analysis/ranking.hpp"
#include "model/format.hpp"

namespace cudaprobe {

bool is_study(const ResultGroup& sweep) {
  const Result& first = *sweep.results.front();
  return sweep.probe == "sweep" && ((first.name == "divergence" && first.params.contains("paths")) ||
                                    (first.name == "scaling" && first.params.contains("blocks")));
}

std::optional<Finding> conclude_study(const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.size() < 2) return std::nullopt;
  const Result& best = *ranked.front();
  if (best.name == "divergence") {
    const Result* const split = row_with(sweep, {{"block", best.params.at("block")}});
    return Finding{"divergence_cost", Severity::info,
                   fmt::format("Keep a warp's threads on one branch: split {} ways, the same work takes {} as long.",
                               format_param(split->params.at("paths")), times(*best.value / *split->value))};
  }
  const auto fills = [&](const Result* row) { return is_measured(*row) && *row->value >= 0.9 * *best.value; };
  const Result& enough = **std::find_if(sweep.results.begin(), sweep.results.end(), fills);
  const Result& least = *ranked.back();
  const auto threads_in = [](const Result& row) {
    return volume(find_param<Shape>(row.params, "block").value_or(Shape{})) *
           find_param<int64_t>(row.params, "blocks").value_or(0);
  };
  return Finding{"threads_to_fill", Severity::info,
                 fmt::format("Launch at least {} threads: that reaches 90% of the best, {}, where {} {}.",
                             threads_in(enough), format_value(best), format_count(threads_in(least), "thread"),
                             (threads_in(least) == 1 ? "gets " : "get ") + format_value(least))};
}

}  // namespace cudaprobe
