// What launching a kernel costs, for a kernel that does next to nothing.
#pragma once

#include <memory>

#include "cuda/gpu_workload.hpp"
#include "run/case.hpp"

namespace cudaprobe {

Plan plan_launch();

std::unique_ptr<GpuWorkload> make_launch_workload(Gpu& gpu, const Result& planned);

}  // namespace cudaprobe
