// The table of a sweep's main counters.
#pragma once

#include <optional>

#include "model/result_group.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// A column for each row of one kernel that has counters. Nothing if there are none.
std::optional<Section> counters_section(const ResultGroup& sweep);

}  // namespace cudaprobe
