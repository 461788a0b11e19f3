// A fleet's survey in words and tables.
#pragma once

#include <string>
#include <vector>

#include "model/fleet.hpp"
#include "render/parts/document.hpp"

namespace cudaprobe {

// Anything that fails a fleet, for formats that have one list.
struct FleetProblem {
  std::string code;  // "outlier", "unreadable", "shortfall", or a failure's own
  Origin origin;
  std::string message;
  const Outlier* outlier = nullptr;  // points into the fleet
};

FleetProblem problem_of(const char* code, const Outlier& figure);
std::vector<FleetProblem> list_problems(const Fleet& fleet);

// Whether GPUs did not report, and nothing says on which hosts.
bool has_unplaced_shortfall(const Fleet& fleet);

// "node7 rank 58 GPU 2", or the file when nothing else is known.
std::string describe_origin(const Origin& origin);

// "Failed: 1 slow GPU, failures on 2 hosts (64 reports)"
std::string fleet_summary(const Fleet& fleet);

// `all` lifts the bounds on long lists, and adds each group's medians.
std::vector<Section> fleet_sections(const Fleet& fleet, bool all);

}  // namespace cudaprobe
