#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// Gauges in base units, for node_exporter's textfile collector. A series may appear only once, so where reports
// overlap, the newest counts.
std::string render_prometheus(const std::vector<Report>& reports);

}  // namespace cudaprobe
