// What timing, resources, the buffers' sizes and SASS metrics show where there are no hardware counters.
#pragma once

#include <vector>

#include "tune/explain/other_rows.hpp"

namespace cudaprobe {

// It names no limiter and no bound, and each cause only as a possible one.
std::vector<Finding> explain_without_counters(const Result& row, const DeviceInfo& device, const OtherRows& others);

}  // namespace cudaprobe
