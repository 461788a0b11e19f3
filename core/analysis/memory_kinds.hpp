#pragma once

#include "model/report.hpp"

namespace cudaprobe {

// A line for each kind of memory beyond the usual ones, against the usual one that it would replace.
std::vector<Finding> advise_on_memory_kinds(const ResultGroup& copies);

}  // namespace cudaprobe
