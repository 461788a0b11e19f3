// How a fleet's GPUs and hosts differ in things other than speed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/fleet_digest.hpp"

namespace cudaprobe {

// Within one model: fails a link that is narrower than its peers', and notes another driver or VBIOS.
void compare_equipment(const std::string& model, const std::vector<GpuHistory>& gpus, Fleet& fleet);

// Names the hosts with fewer GPUs than most, and notes the GPUs whose health no report has.
void take_census(const std::map<std::string, std::vector<GpuHistory>>& models, Fleet& fleet);

}  // namespace cudaprobe
