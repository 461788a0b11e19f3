// The one path that checks and times a LaunchSpec, whatever it was made from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch_spec/launch_spec.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

struct SpecSweep {
  SweptFile description;
  LaunchSpec spec;
  std::vector<Case> cases;
  std::vector<Finding> findings;  // from planning
  bool verify = true;
  std::optional<double> relative_tolerance;
};

// The kernel's own name, or with "#2" and so on if the report already has a sweep of that name.
std::string unused_sweep_name(const Report& report, const std::string& kernel);

void run_spec_sweep(Supervisor& supervisor, const DeviceInfo& device, const SpecSweep& sweep);

// Adds the planned cases as results without a time.
void report_dry_run(Report& report, std::optional<int64_t> device, const SpecSweep& sweep);

}  // namespace cudaprobe
