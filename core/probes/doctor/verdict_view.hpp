// The last word of `doctor`. Both require report.checkup.
#pragma once

#include <string>

#include "model/report.hpp"
#include "render/document.hpp"

namespace cudaprobe {

Note verdict_note(const Report& report);

// Starts with OK, WARN or FAIL, and is short enough for a scheduler's drain reason.
std::string one_line_verdict(const Report& report);

}  // namespace cudaprobe
