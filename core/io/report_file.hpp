#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// The reports in a saved file, usually one. Throws a bad_input error that names the file and the cause.
std::vector<Report> load_reports(const std::filesystem::path& path);

// Why load_reports would refuse this JSON of ours: it is beyond some limit.
std::optional<std::string> why_not_readable(std::string_view json);

struct ReportFiles {
  std::vector<std::string> files;  // sorted, without repeats
  std::vector<UnreadableFile> unreadable;
};

// The paths that are not folders, and every .json file that is not hidden in or below those that are.
// Links are followed.
ReportFiles find_report_files(const std::vector<std::string>& paths);

}  // namespace cudaprobe
