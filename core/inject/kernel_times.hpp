// Adds up CUPTI's record of each kernel's run, so that memory does not grow with the number of launches.
#pragma once

#include <vector>

#include "launch_spec/injection.hpp"

namespace cudaprobe {

void start_timing_kernels();

// Takes in the kernels that have finished. At the end, also those that have not, without a time.
void collect_kernel_times(bool is_end);

std::vector<KernelTallies> kernel_tallies();

}  // namespace cudaprobe
