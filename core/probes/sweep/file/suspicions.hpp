// Signs that a sweep, though it runs, is not measuring what the user meant.
#pragma once

#include "probes/sweep/file/options.hpp"

namespace cudaprobe {

std::vector<Finding> find_suspicions(const KernelFile& file, const KernelBuilds& builds, const KernelInputs& inputs,
                                     const FileSweepOptions& options, const SearchSpace& space);

// A warning when the fastest of these ran too briefly for its block size to show.
std::optional<Finding> suspect_short_runs(const std::vector<const Result*>& results);

}  // namespace cudaprobe
