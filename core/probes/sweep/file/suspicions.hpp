// Signs that a sweep, though it runs, is not measuring what the user meant.
#pragma once

#include <vector>

#include "model/report.hpp"
#include "probes/sweep/compile/kernel_builds.hpp"
#include "probes/sweep/file/search.hpp"

namespace cudaprobe {

std::vector<Finding> find_suspicions(const KernelBuilds& builds, const PlannedArguments& arguments,
                                     const FileSweepOptions& options, const Problem& problem);

}  // namespace cudaprobe
