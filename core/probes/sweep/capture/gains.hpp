// What the best launch of a captured kernel is worth to its program.
#pragma once

#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

// Fills in the swept kernels of `report.program` from ranked results. Warns where a replay is unlike the program.
std::vector<Finding> weigh_gains(Report& report, const ResultGroup& group);

}  // namespace cudaprobe
