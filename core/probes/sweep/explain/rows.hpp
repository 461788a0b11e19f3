// Which rows of a sweep are explained.
#pragma once

#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

struct ExplainedRows {
  const Result* winner = nullptr;    // null if nothing was measured
  const Result* compared = nullptr;  // null if the winner is compared with no other
};

// `rivals` are the rows of --against.
ExplainedRows choose_explained_rows(const Report& report, const ResultGroup& contest,
                                    const std::vector<const Result*>& rivals);

}  // namespace cudaprobe
