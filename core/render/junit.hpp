#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// JUnit XML: a suite for each report, and a test for each verdict or, without a gate, for each result.
std::string render_junit(const std::vector<Report>& reports);

}  // namespace cudaprobe
