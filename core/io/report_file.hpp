#pragma once

#include <filesystem>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// The reports in a saved file, usually one. Throws a bad_input error that names the file and the cause.
std::vector<Report> load_reports(const std::filesystem::path& path);

}  // namespace cudaprobe
