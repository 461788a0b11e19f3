// A maximum or a long sum can come out right with elements missing. A spike in one element at a time shows which.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/sweep/spec/trials.hpp"

namespace cudaprobe {

// Fails the voters whose output ignores an element that another's follows. `trusted` is a launch that is known to be
// right. Returns a doubt if they all ignore the same elements, and none has a block that a tree of halvings suits.
std::optional<Finding> reject_dropped_elements(Trials& trials, const std::vector<Voter>& voters,
                                               const std::optional<std::string>& trusted);

}  // namespace cudaprobe
