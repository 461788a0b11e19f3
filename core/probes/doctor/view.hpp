#pragma once

#include "model/report.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// The whole of a report that has a checkup: the evidence stage by stage, then the findings and the verdict.
// For --quick, one line unless `all`.
Document doctor_sections(const Report& report, bool all);

}  // namespace cudaprobe
