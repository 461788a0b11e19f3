// Finds other users of the GPU by the time that they take, which works where their processes cannot be listed.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

struct Preemption {
  uint64_t watched_ns;
  uint64_t lost_ns;
};

Launch watch_for_preemption(uint64_t duration_ns, Preemption* seen);

}  // namespace cudaprobe::kernels
