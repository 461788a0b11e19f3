// Holds a stream until the host has queued the work to be timed, so that submission delays stay out of the figure.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// Lives in host memory that is mapped to the GPU.
struct SpinFlags {
  unsigned released;  // written by the host
  unsigned expired;   // written by the GPU when it stops waiting
};

Launch spin_until_released(volatile SpinFlags* flags, uint64_t timeout_ns);

}  // namespace cudaprobe::kernels
