// Many runs of one GPU, as a table.
#pragma once

#include <vector>

#include "model/history.hpp"
#include "render/document.hpp"

namespace cudaprobe {

Section history_section(const RunHistory& history);

// The reports that no history stands for, and the last run of each.
std::vector<const Report*> reports_beside(const std::vector<RunHistory>& histories, const std::vector<Report>& reports);

}  // namespace cudaprobe
