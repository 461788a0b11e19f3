// The findings that follow from a run's results.
#pragma once

#include <vector>

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

// Adds each probe's advice, and the warnings that follow from the results. Call it once per run.
void draw_conclusions(Report& report, const Criteria& criteria);

// Marks each result that the model has a recorded range for, and adds `below_expected` for the low ones. Call it after
// the findings that could explain them.
void hold_to_recorded_ranges(Report& report, const Criteria& criteria);

// The worst figure that is still normal, for a result that has an expectation.
double normal_limit(const Report& report, const Result& result, const Criteria& criteria);

// Whether another process was at work on the GPU, or may have been.
bool was_shared(const Telemetry& seen);

// For long enough to move a median.
bool slowed_by_heat(const Telemetry& seen);
bool slowed_by_supply(const Telemetry& seen);

// A slowdown, low clocks, a degraded link or another process, each at most once for a GPU.
std::vector<Finding> judge_telemetry(const std::vector<Result>& results, const DeviceInfo& device,
                                     const Criteria& criteria);

}  // namespace cudaprobe
