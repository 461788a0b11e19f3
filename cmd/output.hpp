// Where reports go: stdout, and the files given with -o.
#pragma once

#include <string>
#include <vector>

#include "cmd/command.hpp"

namespace cudaprobe {

// Throws before any measuring is done, if a file has no known format or could not be written.
void check_output_files(const OutputFlags& flags, const Environment& environment);

// Throws a usage error if -o names this input, for commands whose output does not hold what they read.
void check_not_overwritten(const OutputFlags& flags, const std::string& input);

// Tries every file, and then throws the first failure.
void save_reports(const OutputFlags& flags, const std::vector<Report>& reports);

// Throws write_failed.
void print_reports(const OutputFlags& flags, const std::vector<Report>& reports);
void print_text(const std::string& text);

// On stderr.
void print_error(const ErrorInfo& error);

}  // namespace cudaprobe
