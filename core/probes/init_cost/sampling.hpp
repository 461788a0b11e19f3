// Where CUDA's start-up time goes. Every sample comes from a process of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/supervisor.hpp"

namespace cudaprobe {

struct InitCostOptions {
  double budget_seconds = 3;
  bool comparisons = false;
};

Measurement init_cost_measurement(const InitCostOptions& options);

struct StartupTimes {
  std::vector<double> seconds;         // of the phases, in order
  std::optional<std::string> skipped;  // why there are fewer than the scenario has
  CUDAPROBE_FIELDS(seconds, skipped)
};

struct StartupRequest {
  static constexpr std::string_view op = "startup";
  using Reply = StartupTimes;
  std::string scenario;
  int64_t device = 0;
  std::string folder;
  bool prepare = false;  // instead of running it
  CUDAPROBE_FIELDS(scenario, device, folder, prepare)
};

// Requires a process that has not touched CUDA.
StartupTimes time_startup(const StartupRequest& request);

}  // namespace cudaprobe
