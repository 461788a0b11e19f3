#include "probes/sweep/builtin/study_advice.hpp"

#include "model/format.hpp"
#include "probes/advice_parts.hpp"
#include "probes/sweep/builtin/tile_study.hpp"
#include "probes/sweep/params.hpp"

namespace cudaprobe {

bool is_study(const Report& report, const ResultGroup& sweep) {
  const Result& first = *sweep.results.front();
  const SweepParams params = sweep_params(first);
  if (find_swept_file(report, first.name) != nullptr) return false;
  if (is_tile_study_name(first.name)) return true;
  return (first.name == "divergence" && params.paths) || (first.name == "scaling" && params.blocks);
}

std::optional<Finding> conclude_study(const ResultGroup& sweep) {
  if (is_tile_study_name(sweep.results.front()->name)) return conclude_tile_study(sweep);
  const auto ranked = fastest_first(sweep.results);
  if (ranked.size() < 2) return std::nullopt;
  const Result& best = *ranked.front();
  if (best.name == "divergence") {
    const Result* const split = row_with(sweep, SweepParams{.block = sweep_params(best).block});
    return Finding{"divergence_cost", Severity::info,
                   fmt::format("Keep a warp's threads on one branch: split {} ways, the same work takes {} as long.",
                               format_param(split->params.at("paths")), times(*best.value / *split->value))};
  }
  const auto fills = [&](const Result* row) { return is_measured(*row) && *row->value >= 0.9 * *best.value; };
  const Result& enough = **std::find_if(sweep.results.begin(), sweep.results.end(), fills);
  const Result& least = *ranked.back();
  const auto threads_in = [](const Result& row) {
    return volume(sweep_params(row).block.value_or(Shape{})) * sweep_params(row).blocks.value_or(0);
  };
  return Finding{"threads_to_fill", Severity::info,
                 fmt::format("Launch at least {} threads: that reaches 90% of the best, {}, where {} {}.",
                             threads_in(enough), format_value(best), format_count(threads_in(least), "thread"),
                             (threads_in(least) == 1 ? "gets " : "get ") + format_value(least))};
}

}  // namespace cudaprobe
