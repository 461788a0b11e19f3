// Under MPS, one client's fault or sudden end reaches the others.
#pragma once

#include "model/device.hpp"

namespace cudaprobe {

// On stderr, since it has to come before a kernel that is not ours runs.
void warn_of_mps(const DeviceInfo& device);

}  // namespace cudaprobe
