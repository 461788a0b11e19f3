#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// One row per result; for reports that only describe devices, one row per device.
std::string render_csv(const std::vector<Report>& reports);

}  // namespace cudaprobe
