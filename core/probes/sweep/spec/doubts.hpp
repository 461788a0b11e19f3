// What whoever made a LaunchSpec is unsure of, and could suggest. A launch that a program really made has no doubts.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// A value for --grid.
struct GridRule {
  std::string text;
  bool names_an_argument = false;  // so the kernel is told of all the work that this grid does
  std::function<std::optional<Shape>(const std::string& id)> grid_of;
};

struct LaunchDoubts {
  bool grid_is_guessed = false;
  bool size_is_assumed = false;
  std::array<bool, 3> grid_axes{};  // along which another grid may be tried
  size_t guessed_axes = 3;          // the guess gives the others one block
  bool ignores_grid_size = false;   // known, so blocks that find no work are spare
  std::vector<GridRule> grid_rules;
  // Why most of the launches are likely to be wrong. It rules out a guessed grid, and explains a disagreement.
  std::optional<Finding> likely_cause;
  std::string further_advice;
};

}  // namespace cudaprobe
