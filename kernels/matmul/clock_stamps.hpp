// Finds the SMs' mean clock over a stretch of work that is too short for NVML to see.
#pragma once

#include <cstdint>

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

struct alignas(16) ClockStamp {
  uint64_t cycles;
  uint64_t nanoseconds;
};

// Each SM counts its own cycles, so a block writes to the stamp of the SM that it lands on. Some may get none.
Launch stamp_clocks(ClockStamp* stamps, int64_t sm_count);

}  // namespace cudaprobe::kernels
