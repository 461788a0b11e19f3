// Reasons to doubt a figure, from its telemetry.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

// A slowdown, low clocks, a degraded link or another process, each at most once for a GPU.
std::vector<Finding> judge_telemetry(const std::vector<Result>& results, const DeviceInfo& device,
                                     const Criteria& criteria);

}  // namespace cudaprobe
