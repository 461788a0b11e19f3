// What a kernel launch costs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "run/case.hpp"

namespace cudaprobe {

Plan plan_launch();

// Choices that a programmer has. Each one's rows are sampled in turn.
std::vector<std::string> launch_patterns();
Plan plan_launch_patterns(const std::vector<std::string>& patterns, const DeviceInfo& device);

}  // namespace cudaprobe
