#pragma once

#include "cmd/probes.hpp"

namespace cudaprobe {

// Takes a probe's flags, and runs other probes.
ProbeCommand bench_command();

}  // namespace cudaprobe
