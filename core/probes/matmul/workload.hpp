#pragma once

#include <memory>

#include "cuda/gpu_workload.hpp"

namespace cudaprobe {

std::unique_ptr<GpuWorkload> make_matmul_workload(Gpu& gpu, const Result& planned);

}  // namespace cudaprobe
