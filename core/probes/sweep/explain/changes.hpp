// What the counters show to differ between two launches.
#pragma once

#include <string>
#include <vector>

#include "probes/sweep/explain/limiter.hpp"

namespace cudaprobe {

// Up to four, the largest first: "bank conflicts go from 16.4 million to 38500".
std::vector<std::string> largest_changes(const KernelProfile& before, const KernelProfile& after);

}  // namespace cudaprobe
