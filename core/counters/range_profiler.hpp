// Hardware counters, through CUPTI's range profiler. It leaves the clocks and the caches as they are.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "counters/profiler_api.hpp"

namespace cudaprobe {

// For the current context. Between two readings it is switched off, so that it costs timed runs nothing.
class RangeProfiler {
 public:
  // Takes Nsight Compute's names, and passes over those that this GPU lacks. Throws a CuptiError.
  RangeProfiler(const DeviceInfo& device, const std::vector<std::string>& names);
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  // The GPU counts only a few things at once, so the pass runs a dozen times. Throws a Refusal unless it launches
  // exactly one kernel.
  std::map<std::string, double> read(const ProfilerPass& pass) const;

 private:
  struct Schedule;
  std::unique_ptr<Schedule> schedule_;
};

}  // namespace cudaprobe
