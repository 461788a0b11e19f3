#pragma once

#include "run/requests.hpp"

namespace cudaprobe {

// Describes the driver and every visible GPU without making a context. Throws the diagnosis when there is none.
Inventory take_inventory();

}  // namespace cudaprobe
