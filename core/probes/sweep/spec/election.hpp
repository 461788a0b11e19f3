// Finds the largest group of runs that agree, when all that can be done is to compare runs with one of them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace cudaprobe {

// Those of the others whose output agrees with the candidate's.
using Poll = std::function<std::vector<size_t>(size_t candidate, const std::vector<size_t>& others)>;

// The largest group, its candidate first. Nothing for a single voter, a tie, or outputs too scattered to settle.
std::optional<std::vector<size_t>> largest_agreement(std::vector<size_t> voters, const Poll& poll);

}  // namespace cudaprobe
