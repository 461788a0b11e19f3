// Ways of doing one thing that `memcpy` and `launch` compare, and what to conclude from each comparison.
#pragma once

#include <optional>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// A row of such a comparison, not of the probe's main tables.
bool is_pattern(const Result& result);

// One group for each pattern, whose subject is such as "memcpy/overlap".
std::vector<ResultGroup> pattern_groups(const ResultGroup& probe);

// For a row of the whole pipeline: its time if each step of each chunk started as early as it could.
std::optional<double> ideal_overlap_ms(const ResultGroup& overlap, const Result& row);

// A line for each pattern, where its figures were measured.
std::vector<Finding> advise_on_patterns(const ResultGroup& probe);

}  // namespace cudaprobe
