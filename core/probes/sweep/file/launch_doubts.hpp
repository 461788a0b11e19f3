// What the source says about the launch that a kernel was written for.
#pragma once

#include <map>
#include <string>

#include "probes/sweep/file/search.hpp"
#include "probes/sweep/spec/doubts.hpp"

namespace cudaprobe {

// `launched` has the configurations that can run, by their results' ids.
LaunchDoubts find_launch_doubts(const KernelBuilds& builds, const FileSweepOptions& options, const LaunchRule& rule,
                                const Problem& problem, const std::map<std::string, Configuration>& launched);

}  // namespace cudaprobe
