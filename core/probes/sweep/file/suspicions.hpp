// Signs that a sweep, though it runs, is not measuring what the user meant.
#pragma once

#include <vector>

#include "probes/sweep/compile/kernel_builds.hpp"
#include "probes/sweep/file/options.hpp"

namespace cudaprobe {

std::vector<Finding> find_suspicions(const KernelFile& file, const KernelBuilds& builds, const KernelInputs& inputs,
                                     const FileSweepOptions& options, const SearchSpace& space);

}  // namespace cudaprobe
