#pragma once

#include "model/report.hpp"

namespace cudaprobe {

// Ranks the sweeps, and adds the advice and the warnings that follow from the results. Call it once per run.
void draw_conclusions(Report& report);

}  // namespace cudaprobe
