// The plots of --stress.
#pragma once

#include "render/views.hpp"

namespace cudaprobe {

// Rate, power, clock and temperature over time.
ProbeView stress_view();

}  // namespace cudaprobe
