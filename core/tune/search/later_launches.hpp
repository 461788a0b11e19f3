// A saved capture has no program to ask, so its timed launches are checked on the later ones that it holds.
#pragma once

#include <string>

#include "launch/capture.hpp"
#include "tune/search/file_plan.hpp"
#include "tune/search/options.hpp"

namespace cudaprobe {

// Takes the rows that are wrong on one out of the ranking. Returns on how many launches the rest were right, with the
// first. `shown` stands for the capture's path.
int64_t check_later_launches(Supervisor& supervisor, const DeviceInfo& device, const FilePlan& first,
                             const Capture& capture, const std::string& shown, const FileSweepOptions& options);

}  // namespace cudaprobe
