// CUPTI forbids calling the driver inside its callbacks, so a thread of ours makes those calls.
#pragma once

#include <functional>
#include <set>

#include "inject/driver.hpp"

namespace cudaprobe {

// Runs the step in the caller's context, and rethrows what it throws. False if it has not ended by the deadline: it may
// then still go on, so it must own what it uses. Callers take turns.
bool run_on_driver_thread(double most_seconds, std::function<void()> step);

// Waits for the work of the current context, and of these others. A kernel may be waiting for work that we are holding
// back, so it throws a CaptureRefusal after the deadline, as it does if the work failed.
void drain_gpu(int most_seconds, const char* if_failed, const char* if_running, std::set<CUcontext> others = {});

CUcontext context_of_thread();

}  // namespace cudaprobe
