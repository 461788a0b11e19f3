#pragma once

#include <optional>
#include <vector>

#include "model/fleet.hpp"
#include "render/charts/chart.hpp"

namespace cudaprobe {

// A row for each node and a column for each of its GPUs. Nothing when no GPU could be set beside others.
std::optional<Chart> plot_nodes(const Fleet& fleet);

// One for each headline figure of each model.
std::vector<Chart> plot_distributions(const Fleet& fleet);

}  // namespace cudaprobe
