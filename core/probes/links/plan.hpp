#pragma once

#include <vector>

#include "probes/links/connection.hpp"
#include "probes/probe.hpp"
#include "run/case.hpp"

namespace cudaprobe {

// For the whole machine, with each result's `device` and `peer` set: each GPU alone with the host, then all together,
// then one pair after another.
std::vector<Case> plan_links(const Machine& machine, Depth depth);

}  // namespace cudaprobe
