#pragma once

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

// Adds each probe's advice, and the warnings that follow from the results. Call it once per run.
void draw_conclusions(Report& report, const Criteria& criteria);

}  // namespace cudaprobe
