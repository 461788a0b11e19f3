// Which source lines a cause lies on, and where the warps spend their time.
#pragma once

#include <optional>
#include <string>

#include "model/report.hpp"

namespace cudaprobe {

// What a line can have too much of.
enum class LineCost { time, excess_sectors, sectors, bank_conflicts, idle_threads, local_memory, atomics };

// In the cost's own unit. It is 0 if what it needs was not read.
double cost_in(const LineCounts& counts, LineCost cost);

// "blur.cu:14"
std::string short_place(const FileLine& place);

// Adds the line that has most of this cost to the finding: its place, its text and a sentence with its own figure.
// False if no line has enough of it.
bool name_slow_line(Finding& finding, const SourceProfile& source, LineCost cost);

}  // namespace cudaprobe
