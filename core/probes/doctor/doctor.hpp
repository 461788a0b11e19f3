// Why CUDA does not work here, or why it is slow.
#pragma once

#include <optional>

#include "probes/doctor/memory_test.hpp"
#include "run/selection.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

struct DoctorOptions {
  MemoryTestSize memory_test;
  std::optional<double> stress_seconds;
};

// Pinned copies each way, a copy within the GPU, and a matmul of our own, which needs no cuBLAS.
Plan plan_load(const DeviceInfo& device);

// Fills in the supervisor's report, findings included, as far as it gets. Throws the diagnosis when no GPU works.
void run_doctor(Supervisor& supervisor, const DeviceSelection& selection, const DoctorOptions& options);

}  // namespace cudaprobe
