#pragma once

#include "probes/probe.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

// Measures all the selected GPUs on its first call, and adds the topology to the report. A worker for each GPU would
// have to make a context on every other one again, which takes longer than all the copies.
Measurement links_measurement(Depth depth);

}  // namespace cudaprobe
