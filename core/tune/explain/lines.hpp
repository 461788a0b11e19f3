// Gives an explanation's findings their source lines.
#pragma once

#include <optional>
#include <vector>

#include "counters/slow_lines.hpp"

namespace cudaprobe {

// Null if no line of it was profiled.
const SourceProfile* source_profile_of(const Result& row);

// Names the line that has most of the cost. A cause that is about the launch gets the kernel's own line.
void place_cause(Finding& finding, const Result& row, std::optional<LineCost> cost);

// Says where the time goes, and why lines or their text are missing.
void add_line_findings(std::vector<Finding>& findings, const Result& row);

}  // namespace cudaprobe
