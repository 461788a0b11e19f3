// Decides, before anything is timed, which configurations deserve a time and what their output is held to.
#pragma once

#include <vector>

#include "probes/sweep/spec/doubts.hpp"
#include "probes/sweep/spec/trials.hpp"

namespace cudaprobe {

enum class Scrutiny {
  usual,
  unchecked,     // outputs are not compared
  as_reference,  // another kernel will be held to this one, so even a single launch must be beyond doubt
};

struct Screened {
  std::vector<Finding> findings;  // an error among them says why there can be no winner
  bool has_reduction = false;

  bool allows_winner() const;
};

// Marks the cases that crash, hang, write astray, drop elements or do nothing, and leaves `trials` holding the rest to
// a reference if there is one. If it already has a reference, that is the right output.
Screened screen_configurations(Trials& trials, std::vector<Case>& cases, const LaunchDoubts& doubts, Scrutiny scrutiny);

}  // namespace cudaprobe
