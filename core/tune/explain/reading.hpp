// Runs a sweep's chosen rows again under the profiler, after their timing.
#pragma once

#include <memory>
#include <vector>

#include "cuda/gpu_workload.hpp"
#include "tune/plan.hpp"

namespace cudaprobe {

// Adds counters to the report's results for `cases`, which are one kernel at one size, and for those of --against.
// The one to explain in full is marked, and gets its source lines. What cannot be read becomes a warning.
void read_sweep_counters(Supervisor& supervisor, const DeviceInfo& device, Explain explain,
                         const std::vector<Case>& cases, const std::vector<Case>& against = {});

using MakeWorkload = std::unique_ptr<GpuWorkload> (*)(Gpu&, const Result& planned);

// The worker's side. It sets CUPTI up on the first request.
void serve_counters(WorkerServer& server, const std::unique_ptr<Gpu>& gpu, MakeWorkload make_workload);

}  // namespace cudaprobe
