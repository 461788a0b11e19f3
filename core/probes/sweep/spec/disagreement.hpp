// What outputs that differ, or that look odd, most likely mean.
#pragma once

#include <optional>
#include <vector>

#include "probes/sweep/spec/trials.hpp"

namespace cudaprobe {

// The most voters with the same fingerprints, by position.
std::vector<size_t> largest_likeness(const std::vector<Voter>& voters);

// An output with a value for each block, which different grids cannot agree on.
std::optional<Finding> suspect_per_block_output(const Trials& trials, const std::vector<Voter>& voters);

// When nothing better is known. `group` is the largest that agrees.
Finding describe_disagreement(const std::vector<Voter>& voters, const std::vector<size_t>& group);

// Outputs that stop well short of their buffers' ends, or that hold NaN.
std::vector<Finding> suspect_outputs(const std::vector<Voter>& voters, const KernelInputs& inputs);

bool is_mostly_not_finite(const Voter& voter);

}  // namespace cudaprobe
