// The rules that find what a program wastes, and price the fix.
#pragma once

#include <functional>

#include "profile/tallies.hpp"

namespace cudaprobe {

enum class Rate {
  pinned_to_device,  // each of these is in seconds for a byte, in copies of about the given size
  pinned_to_host,
  pageable_to_device,
  pageable_to_host,
  fault_to_device,
  fault_to_host,
  prefetch_to_device,
  prefetch_to_host,
  pinning,
  device_memory,
  graph_node,    // in seconds for one
  empty_kernel,  // as a trace shows it
  empty_block,
  round_trip,  // what any blocking call to the GPU takes
};

// This machine's. A rate takes time to measure, so a rule asks only when its fix could matter.
using MachineRates = std::function<double(Rate, int64_t bytes)>;

struct FoundFix {
  ProfileFix fix;
  const CallTally* call = nullptr;  // where to make it
};

struct FoundFixes {
  std::vector<FoundFix> fixes;        // the largest saving first
  std::optional<ErrorInfo> unpriced;  // why a rate could not be measured
};

// Each saves at least 2% of the wall time, and no two save the same time.
FoundFixes find_fixes(const Tallies& tallies, const MachineRates& rates);

// The edit to make, in the words of CUDA C++ or of the framework.
std::string advise_on_fix(std::string_view code, const std::optional<std::string>& framework);
// For `launch_bound`, where a part of the loop is in graphs already.
std::string advise_on_launches_between_graphs(const std::optional<std::string>& framework);

}  // namespace cudaprobe
