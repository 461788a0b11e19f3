// How figures moved between two runs, or over many.
#pragma once

#include <optional>
#include <vector>

#include "model/comparison.hpp"
#include "model/history.hpp"
#include "render/charts/chart.hpp"

namespace cudaprobe {

// The changes that come nearest to their tolerances, or go furthest past them. Nothing for fewer than two.
std::optional<Chart> plot_changes(const Comparison& comparison);

// One for each figure, against the runs' labels or else their times.
std::vector<Chart> plot_history(const RunHistory& history);

}  // namespace cudaprobe
