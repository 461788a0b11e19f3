// Where each GPU stands among those of its model.
#pragma once

#include <vector>

#include "judge/fleet_digest.hpp"

namespace cudaprobe {

// Gives the group its members and its headline figures. The fleet has all its outliers and failures by then.
void place_members(const std::vector<GpuHistory>& gpus, const Fleet& fleet, FleetGroup& group);

}  // namespace cudaprobe
