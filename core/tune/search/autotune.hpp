// The one path that checks and times a LaunchSpec, whatever it was made from.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/launch_spec.hpp"
#include "run/supervisor.hpp"
#include "tune/plan.hpp"
#include "tune/verify/capture_check.hpp"
#include "tune/verify/grid_check.hpp"

namespace cudaprobe {

struct FurtherCases {
  std::vector<Case> cases;
  std::map<std::string, LaunchConfiguration> configurations;
};

struct SweepPlan {
  SweptFile description;
  LaunchSpec spec;
  std::vector<Case> cases;
  std::vector<Finding> findings;  // from planning
  bool verify = true;
  std::optional<double> relative_tolerance;
  GridInference inference;
  Explain explain = Explain::no_row;

  // Launches in `spec` of another kernel, which gives the right output and the time to beat. Each has an `against`
  // parameter that names it.
  std::vector<Case> against;
  GridInference against_inference;

  // For a capture. Its case is among `against` if the source was edited, and otherwise among `cases`.
  std::optional<OriginalLaunch> original;

  // What else deserves a try, given the results so far. It may be empty.
  std::function<FurtherCases(const std::vector<const Result*>&)> look_further;
  std::string finding_prefix;  // where one kernel is swept at several sizes
};

// The kernel's own name, or with "#2" and so on if the report already has a sweep of that name.
std::string unused_sweep_name(const Report& report, const std::string& kernel);

// What the replay of a capture showed of its kernel, for the check in the program.
struct ReplayFacts {
  std::vector<int64_t> overwritten_buffers;  // whose elements it writes without reading them
  std::vector<int64_t> bounded_axes;
};

// Where the outputs give no ground for a winner, nothing is timed, and a finding says why.
ReplayFacts autotune(Supervisor& supervisor, const DeviceInfo& device, const SweepPlan& sweep);

// Whether a sweep's outputs gave no ground for a winner.
bool lacks_winner(const Report& report);

// Adds the planned cases as results without a time.
void report_dry_run(Report& report, std::optional<int64_t> device, const SweepPlan& sweep);

}  // namespace cudaprobe
