// What only NVML knows. Where it is missing or answers "not supported", the fact stays empty.
#pragma once

#include <optional>
#include <string>

#include "model/device.hpp"

namespace cudaprobe {

std::optional<std::string> nvml_driver_version();

// Adds the PCIe link, persistence mode and MIG. NVML numbers GPUs in its own order, so the UUID finds the device.
void add_nvml_facts(DeviceInfo& device);

}  // namespace cudaprobe
