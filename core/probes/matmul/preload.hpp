// Loading cuBLAS keeps only the host busy, and the plain kernels before it only the GPU, so `bench` overlaps the two.
#pragma once

#include "cuda/gpu.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

// Runs the plan, while a thread of the worker loads what its cublas cases will need. Requires plain kernels that take
// milliseconds: the two threads share the driver's locks.
void run_while_cublas_loads(Supervisor& supervisor, const DeviceInfo& device, const Plan& plan);

void serve_cublas_preload(WorkerServer& server, const std::unique_ptr<Gpu>& gpu);

}  // namespace cudaprobe
