#pragma once

#include "render/html/plots.hpp"

namespace cudaprobe {

// One chart for each GPU model whose memory bandwidth and arithmetic rate were both measured, in one report or in
// several. The best block of each sweep that knows its bytes and FLOPs is placed on it.
std::vector<Chart> plot_rooflines(const std::vector<PlottedRun>& runs);

}  // namespace cudaprobe
