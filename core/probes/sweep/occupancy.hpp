// Occupancy from the toolkit's own calculator, which needs no GPU and also names the limit.
#pragma once

#include <functional>

#include "launch_spec/launch_limits.hpp"
#include "model/result.hpp"

namespace cudaprobe {

// Dynamic shared memory for a block of this many threads.
using SharedForThreads = std::function<int64_t(int64_t threads)>;

// Everything that is known about a launch before it runs. Occupancy is left empty for an illegal launch, and for an
// architecture that the calculator does not know.
SweepFacts describe_launch(const DeviceInfo& device, const KernelResources& kernel, const LaunchShape& shape,
                           const SharedForThreads& shared_for_threads);

// Loads the kernel, and asks the driver what it uses.
KernelResources loaded_kernel_resources(const DeviceInfo& device, const void* kernel);

}  // namespace cudaprobe
