// Which rows of a sweep are explained, and what `sweep --explain` concludes from their counters.
#pragma once

#include <optional>
#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"
#include "render/parts/document.hpp"

namespace cudaprobe {

struct ExplainedRows {
  const Result* in_full = nullptr;   // a program's own launch, or else the winner; null if nothing was measured
  const Result* compared = nullptr;  // null if it is compared with no other
};

// `references` are the rows of --against.
ExplainedRows choose_explained_rows(const Report& report, const ResultGroup& ranking,
                                    const std::vector<const Result*>& references);

// Gives the results that have counters their rates, and says what limits those that are explained in full.
std::vector<Finding> explain_sweeps(Report& report, const ResultGroup& group);

// A column for each row of one kernel that has counters. Nothing if there are none.
std::optional<Section> counters_section(const ResultGroup& sweep);

// For a page: a verdict with the limiter and the gain, and the source with a bar for each line.
std::vector<Section> explanation_page(const Report& report, const ResultGroup& sweep);

}  // namespace cudaprobe
