// Where CUDA's start-up time goes. Every sample comes from a process of its own.
#pragma once

#include <string>
#include <vector>

#include "run/supervisor.hpp"

namespace cudaprobe {

struct InitCostOptions {
  double budget_seconds = 3;
};

Probe init_cost_probe(const InitCostOptions& options);

struct PhaseTime {
  std::string name;
  double seconds = 0;
  CUDAPROBE_FIELDS(name, seconds)
};

struct StartupRequest {
  static constexpr std::string_view op = "startup";
  using Reply = std::vector<PhaseTime>;
  std::string scenario;
  int64_t device = 0;
  CUDAPROBE_FIELDS(scenario, device)
};

// Requires a process that has not touched CUDA.
std::vector<PhaseTime> time_startup(const StartupRequest& request);

}  // namespace cudaprobe
