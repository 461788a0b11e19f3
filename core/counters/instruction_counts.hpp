// What CUPTI counts on each instruction of one launch, in the current context.
//
// With CUPTI 13.0, a process can read SASS metrics only once, and PC sampling finds no instruction once the range
// profiler has run. So a process samples first, and serves one launch.
#pragma once

#include <string>
#include <vector>

#include "counters/profiler_api.hpp"
#include "model/source_profile.hpp"

namespace cudaprobe {

struct CountedInstruction {
  std::string function;  // its symbol
  int64_t offset = 0;
  LineCounts counts;
  CUDAPROBE_FIELDS(function, offset, counts)
};

// Exact counts, from a patched and far slower copy of the kernel. They need no hardware counters. Throws a CuptiError.
std::vector<CountedInstruction> read_sass_metrics(const DeviceInfo& device, const ProfilerPass& pass);

// Where the warps were, and what they waited for, in a launch that takes about `seconds`. Throws a CuptiError.
std::vector<CountedInstruction> sample_program_counters(const DeviceInfo& device, const ProfilerPass& pass,
                                                        double seconds);

}  // namespace cudaprobe
