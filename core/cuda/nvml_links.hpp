// NVML's part of the topology. Where it is missing or does not answer, the facts stay as they are.
#pragma once

#include "model/device.hpp"
#include "model/topology.hpp"

namespace cudaprobe {

// BAR1, the NVLinks and the fabric.
void add_nvml_links(const DeviceInfo& device, GpuTopology& gpu);

// How the two are related on PCIe, whether NVLink joins them, and why peer access is off.
void add_nvml_route(const DeviceInfo& device, const DeviceInfo& peer, PairTopology& pair);

}  // namespace cudaprobe
