// What to conclude from each of memcpy's patterns.
#pragma once

#include <optional>

#include "probes/advice_parts.hpp"

namespace cudaprobe {

bool is_copy_pattern(const Result& result);

// For a row of the whole pipeline: its time if each step of each chunk started as early as it could.
std::optional<double> ideal_overlap_ms(const ResultGroup& overlap, const Result& row);

// Nothing unless its figures were measured.
Advice advise_on_copy_pattern(const ResultGroup& group);

}  // namespace cudaprobe
