// What `doctor` asks of its workers.
#pragma once

#include <memory>
#include <optional>

#include "cuda/nvml.hpp"
#include "probes/doctor/memory_test.hpp"
#include "probes/doctor/stress.hpp"

namespace cudaprobe {

class WorkerServer;

// Loads libcuda without starting it.
struct DriverLibraryRequest {
  static constexpr std::string_view op = "driver-library";
  using Reply = std::optional<DriverLibrary>;
  CUDAPROBE_FIELDS()
};

struct HealthRequest {
  static constexpr std::string_view op = "health";
  using Reply = HealthSurvey;
  CUDAPROBE_FIELDS()
};

// Runs a planned case once, and verifies it.
struct KernelTestRequest {
  static constexpr std::string_view op = "kernel-test";
  using Reply = ComputeCheck;
  Result planned;
  CUDAPROBE_FIELDS(planned)
};

struct MemoryTestRequest {
  static constexpr std::string_view op = "memory-test";
  using Reply = ComputeCheck;
  MemoryTestSize size;
  CUDAPROBE_FIELDS(size)
};

struct StressRequest {
  static constexpr std::string_view op = "stress";
  using Reply = StressSlice;
  Result planned;
  double seconds = 0;
  CUDAPROBE_FIELDS(planned, seconds)
};

// Runs the workload over and over, on a poisoned output, and verifies every run.
StressSlice run_stress_slice(Gpu& gpu, Workload& workload, double seconds);

// `gpu` is where the worker will keep its context.
void serve_doctor(WorkerServer& server, const std::unique_ptr<Gpu>& gpu);

}  // namespace cudaprobe
