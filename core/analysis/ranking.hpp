// Orders a sweep's block sizes, and says which to use.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// Whether the difference between two measured results is within their noise.
bool is_tied(const Result& fastest, const Result& other);

// The measured results, fastest first.
std::vector<const Result*> fastest_first(const std::vector<const Result*>& results);

// Gives each measured sweep result its rank. All that are tied with the fastest share rank 1.
void rank_sweeps(std::vector<Result>& results);

// The block size with any macros: "256", "32x8 UNROLL=4".
std::string configuration_label(const Result& result);

// Nothing when no block size was measured. Requires ranks.
std::optional<Finding> recommend_block(const ResultGroup& sweep);

}  // namespace cudaprobe
