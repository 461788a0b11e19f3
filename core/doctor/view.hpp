// How a checkup, its burn-in and its verdict are shown.
#pragma once

#include <string>

#include "model/report.hpp"
#include "render/parts/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// The whole of a report that has a checkup: the evidence stage by stage, then the findings and the verdict.
// For --quick, one line unless `all`.
Document doctor_sections(const Report& report, const Views& views, bool all);

// Rate, power, clock and temperature over time.
ProbeView stress_view();

// The last word of `doctor`. Both require report.checkup.
Note verdict_note(const Report& report);

// Starts with OK, WARN or FAIL, and is short enough for a scheduler's drain reason.
std::string one_line_verdict(const Report& report);

}  // namespace cudaprobe
