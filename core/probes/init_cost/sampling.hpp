// Where CUDA's start-up time goes. Every sample comes from a process of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/supervisor.hpp"

namespace cudaprobe {

class Gpu;

struct InitCostOptions {
  double budget_seconds = 3;
  bool comparisons = false;
  bool leaves_worker = false;  // the last sample's process, which saves the next probe a start-up of its own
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
  bool prepare = false;                // instead of running it
  std::optional<DeviceInfo> stays_on;  // opens that GPU for measurements, in the scenario's last context
  CUDAPROBE_FIELDS(scenario, device, folder, prepare, stays_on)
};

// Requires a process that has not touched CUDA.
StartupTimes time_startup(const StartupRequest& request, std::unique_ptr<Gpu>& gpu);

}  // namespace cudaprobe
