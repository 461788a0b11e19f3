// What a kernel launch costs.
#pragma once

#include <memory>

#include "cuda/gpu_workload.hpp"
#include "run/case.hpp"

namespace cudaprobe {

Plan plan_launch();

// Choices that a programmer has. Each one's rows are sampled in turn.
std::vector<std::string> launch_patterns();
CaseGroup plan_launch_pattern(const std::string& pattern, const DeviceInfo& device);

std::unique_ptr<GpuWorkload> make_launch_workload(Gpu& gpu, const Result& planned);

}  // namespace cudaprobe
