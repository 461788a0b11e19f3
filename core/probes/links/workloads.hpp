#pragma once

#include <memory>
#include <vector>

#include "probes/links/endpoint.hpp"
#include "run/workload.hpp"

namespace cudaprobe {

// `self` does the timed work. `others` is its peer, or the GPUs that copy with the host at the same time. The caller
// enables peer access, and keeps the context of `self` current for the workload's stopwatch.
std::unique_ptr<Workload> make_link_workload(const Result& planned, Endpoint& self,
                                             const std::vector<Endpoint*>& others);

}  // namespace cudaprobe
