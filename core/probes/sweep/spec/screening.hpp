// Decides, before anything is timed, which configurations deserve a time and what their output is held to.
#pragma once

#include <vector>

#include "probes/sweep/spec/requests.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

// Marks the cases that crash, hang, overrun a buffer or do nothing. Leaves the supervisor preparing each worker with
// the reference, if there is one, so that the sampler rejects every output that differs from it.
std::vector<Finding> screen_configurations(Supervisor& supervisor, const DeviceInfo& device, PrepareKernelRequest setup,
                                           bool verify, std::vector<Case>& cases);

}  // namespace cudaprobe
