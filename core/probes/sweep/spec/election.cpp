#include "probes/sweep/spec/election.hpp"

#include <algorithm>

namespace cudaprobe {

std::optional<std::vector<size_t>> largest_agreement(std::vector<size_t> voters, const Poll& poll) {
  // Each round runs every remaining voter again, so outputs that all differ must not go on to the last one.
  constexpr int most_rounds = 32;
  std::vector<size_t> largest;
  bool tied = false;
  for (int round = 0; !voters.empty() && voters.size() >= largest.size(); ++round) {
    if (round == most_rounds) return std::nullopt;
    // The extremes of a sweep are the likeliest to be wrong.
    const size_t candidate = voters[voters.size() / 2];
    std::erase(voters, candidate);
    std::vector<size_t> group = voters.empty() ? voters : poll(candidate, voters);
    for (const size_t member : group) std::erase(voters, member);
    group.insert(group.begin(), candidate);
    if (group.size() < largest.size()) continue;
    tied = group.size() == largest.size();
    largest = std::move(group);
  }
  if (tied || largest.size() < 2) return std::nullopt;
  return largest;
}

}  // namespace cudaprobe
