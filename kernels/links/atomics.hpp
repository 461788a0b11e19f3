#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// Adds 1 to a counter in another GPU's memory, `adds` times. `last` gets what the last add returned.
Launch count_atomically(unsigned long long* counter, int adds, unsigned long long* last);

}  // namespace cudaprobe::kernels
