// The saved form of a report.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// One report is its own document; several are wrapped in {"reports": [...]}.
std::string write_report_json(const std::vector<Report>& reports);

// Reads either form from UTF-8 text. Throws a bad_input error that gives the cause.
std::vector<Report> read_report_json(std::string_view text);

}  // namespace cudaprobe
