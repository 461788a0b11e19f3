#pragma once

#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// What to change, from each comparison of `init-cost --all` that was measured. A gap within the noise gets no advice
// to change anything.
std::vector<Finding> advise_on_startup(const ResultGroup& group);

}  // namespace cudaprobe
