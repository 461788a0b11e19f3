// Reads the levels of the memory hierarchy off the latency curve.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

// A run of working sets over which latency stays level.
struct MemoryLevel {
  std::string name;
  const Result* typical;  // the point in the middle of the run
  // The largest working set that is still nearer to this level than to the next. Unknown for the last one, and where
  // the sizes lie too far apart.
  std::optional<int64_t> reach_bytes;
};

// The latency results in device memory, measured or not, from the smallest working set up.
std::vector<const Result*> latency_curve(const ResultGroup& group);
int64_t working_set_bytes(const Result& result);

// Fastest first. Levels are named by where they lie against the reported L2, so there are none without that.
std::vector<MemoryLevel> memory_levels(const ResultGroup& group, const DeviceInfo* device);

// The measured result of `operation` (read, write, copy or triad) at `level` (shared, l1, l2, device, ...), or null.
const Result* measured_bandwidth(const ResultGroup& group, std::string_view operation, std::string_view level);

std::optional<Finding> explain_memory(const ResultGroup& group, const DeviceInfo* device);

}  // namespace cudaprobe
