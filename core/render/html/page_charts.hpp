#pragma once

#include <vector>

#include "render/views.hpp"

namespace cudaprobe {

// Each probe's charts, with the runs overlaid, and a roofline for each GPU model that has the figures for one.
std::vector<Chart> plot_results(const std::vector<PlottedRun>& runs, const Views& views);

}  // namespace cudaprobe
