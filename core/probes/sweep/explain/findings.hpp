// What `sweep --explain` concludes from the counters in a report.
#pragma once

#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

inline constexpr const char* counters_unavailable_code = "counters_unavailable";

// Gives the results that have counters their rates, and says what limits each winner.
std::vector<Finding> explain_sweeps(Report& report, const ResultGroup& group);

}  // namespace cudaprobe
