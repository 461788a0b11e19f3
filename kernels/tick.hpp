#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// The least a kernel can do and still prove that it ran: one thread adds 1 to a counter.
Launch tick(unsigned long long* counter);

}  // namespace cudaprobe::kernels
