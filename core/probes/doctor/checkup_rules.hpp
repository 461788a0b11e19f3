// Every finding of `doctor`, and its verdict.
#pragma once

#include "model/report.hpp"

namespace cudaprobe {

// Adds the findings of every stage that ran, gravest first. Requires report.checkup. Call it once per run.
void judge_checkup(Report& report);

}  // namespace cudaprobe
