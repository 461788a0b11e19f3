#include "probes/sweep/explain/rows.hpp"

#include <algorithm>

#include "probes/sweep/builtin/study_advice.hpp"
#include "probes/sweep/builtin/tile_study.hpp"
#include "probes/sweep/params.hpp"
#include "probes/sweep/ranking.hpp"

namespace cudaprobe {
namespace {

// The launch that the sweep's conclusion holds the winner against, or null. Both lists have the fastest first.
const Result* compared_launch(const std::vector<const Result*>& ranked, const std::vector<const Result*>& rivals) {
  if (!rivals.empty()) return rivals.front();
  if (const Result* const original = original_among(ranked)) return original;
  const auto customary = std::ranges::find_if(
      ranked, [](const Result* row) { return volume(sweep_params(*row).block.value_or(Shape{})) == 256; });
  return customary == ranked.end() ? nullptr : *customary;
}

}  // namespace

ExplainedRows choose_explained_rows(const Report& report, const ResultGroup& contest,
                                    const std::vector<const Result*>& rivals) {
  const auto ranked = fastest_first(contest.results);
  if (ranked.empty()) return {};
  ExplainedRows rows{&recommended(ranked), compared_launch(ranked, fastest_first(rivals))};
  if (is_study(report, contest))
    rows = {ranked.front(), is_tile_study_name(ranked.front()->name) ? cost_models_choice(ranked) : ranked.back()};
  if (rows.compared == rows.winner) rows.compared = nullptr;
  return rows;
}

}  // namespace cudaprobe
