// Every finding of `doctor`, and its verdict.
#pragma once

#include "model/report.hpp"

namespace cudaprobe {

inline constexpr const char* gpu_busy_code = "gpu_busy";

// Adds the findings of every stage that ran, gravest first. Requires report.checkup. Call it once per run.
void judge_checkup(Report& report);

}  // namespace cudaprobe
