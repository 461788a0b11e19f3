// What the range profiler, SASS metrics and PC sampling share.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cupti/library.hpp"
#include "model/device.hpp"

// CUPTI 12.6 is the first that has all three.
#if __has_include(<cupti_range_profiler.h>)
#define CUDAPROBE_HAS_PROFILER_API
#endif

// CUPTI's structs start with their own size, and a library refuses a size from a later release. So each is sent up to
// the field that was its last in 12.6, whichever headers this is built with.
#define CUPTI_SIZE(Type, last_field) (offsetof(Type, last_field) + sizeof(decltype(Type::last_field)))
#define CUPTI_PARAMS(Type, last_field) \
  Type { CUPTI_SIZE(Type, last_field) }

namespace cudaprobe {

// One run of a kernel under a profiler. Each step must wait for its work.
struct ProfilerPass {
  std::function<void()> restore;
  // Exactly one kernel, or empty. Starting a pass of the range profiler leaves some 5 MB of dirty lines in L2, which a
  // kernel would be charged for writing back, so it runs this after the start.
  std::function<void()> flush_l2;
  std::function<void()> launch;
};

// The order in which to look for CUPTI's major versions. `usable` has this build's own first.
std::vector<int> cupti_majors_for(const DeviceInfo& device, std::vector<int> usable);

// Opens and initialises CUPTI, and returns its name for the GPU's chip. Throws a CuptiError.
std::string start_profiler(const DeviceInfo& device);

CUcontext context_to_profile();

}  // namespace cudaprobe
