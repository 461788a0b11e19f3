// Reasons to doubt a figure, from its telemetry.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

// For long enough to move a median.
bool slowed_by_heat(const Telemetry& seen);
bool slowed_by_supply(const Telemetry& seen);

// A slowdown, low clocks, a degraded link or another process, each at most once for a GPU.
std::vector<Finding> judge_telemetry(const std::vector<Result>& results, const DeviceInfo& device,
                                     const Criteria& criteria);

}  // namespace cudaprobe
