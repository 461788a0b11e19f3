// Finds a step or a drift in one figure's values over time.
#pragma once

#include <optional>
#include <vector>

#include "model/history.hpp"

namespace cudaprobe {

inline constexpr size_t fewest_runs_of_a_history = 5;

// The values are positive, and oldest first. `tolerance` is how far the figure moves between two healthy runs.
std::optional<Decline> find_decline(const std::vector<double>& values, Better better, double tolerance);

}  // namespace cudaprobe
