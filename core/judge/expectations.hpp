// Whether a figure is normal for its GPU's model, without a baseline.
#pragma once

#include "judge/criteria.hpp"

namespace cudaprobe {

// Marks each result that the model has a recorded range for, and adds `below_expected` for the low ones. Call it after
// the findings that could explain them.
void hold_to_recorded_ranges(Report& report, const Criteria& criteria);

}  // namespace cudaprobe
