#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// One row per result. Reports without results give a row per verdict, per problem in a fleet, or per device.
std::string render_csv(const std::vector<Report>& reports);

}  // namespace cudaprobe
