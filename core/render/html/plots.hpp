// Which charts a set of results makes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/html/chart.hpp"

namespace cudaprobe {

// One GPU in one report. It keeps its pen all through the page.
struct PlottedRun {
  const Report* report;
  std::optional<int64_t> device;
  std::string label;  // empty when it is the only one
  Pen pen;
};

// Those with results. They point into `reports`.
std::vector<PlottedRun> plotted_runs(const std::vector<Report>& reports);

// What belongs together is overlaid. A probe without charts of its own gets a bar for each result.
std::vector<Chart> plot_results(const std::vector<PlottedRun>& runs);

}  // namespace cudaprobe
