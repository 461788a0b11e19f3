#pragma once

#include "run/requests.hpp"

namespace cudaprobe {

// Describes the driver and every visible GPU without making a context. Throws the diagnosis when there is none.
Inventory ask_cuda();

// A step of its own, since NVML can crash or hang where CUDA works.
Inventory with_nvml_facts(Inventory inventory);

inline Inventory take_inventory() { return with_nvml_facts(ask_cuda()); }

}  // namespace cudaprobe
