// A run from start to verdict: each measurement on each GPU, the second attempts and the conclusions.
#pragma once

#include <optional>
#include <vector>

#include "judge/criteria.hpp"
#include "judge/gate.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

struct LiveRun {
  std::vector<Measurement> measurements;
  DeviceSelection devices;
  std::optional<double> timeout_seconds;
  const Gate* gate = nullptr;
  OpenChannel open_channel = start_worker_process;
  // These follow the others, on all GPUs at the same time.
  std::vector<Measurement> concurrent;
};

// The report keeps what finished, with its conclusions, even if this throws. Under a gate it gains a comparison, and
// a measurement with a suspect result is called again with a fresh supervisor.
void run_live(const LiveRun& run, const Criteria& criteria, Report& report);

}  // namespace cudaprobe
