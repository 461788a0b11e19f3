// What the traces of a run with checks say of each candidate.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/kernel_list.hpp"

namespace cudaprobe {

inline constexpr const char* unfollowed_graph =
    "it runs in a graph that cannot be run in pieces, as one of only kernels, copies and memsets can";

struct CandidateOutcome {
  int64_t launches_right = 0;
  bool changes_bits = false;
  std::optional<CheckFailure> failure;  // its first
  // Over all the launches that the check applies to. There is none unless some were timed.
  std::optional<double> speedup;
  double saved_seconds = 0;
};

struct CheckOutcome {
  int64_t launches = 0;  // that it applies to
  // Why no candidate can count as right, though it may not have failed. It completes "It is unproven: ".
  std::optional<std::string> obstacle;
  std::vector<CandidateOutcome> candidates;
};

// One for each check. `list` is of a run without checks, and says how much the launches of each shape weigh.
std::vector<CheckOutcome> read_check_outcomes(const std::vector<ProcessTrace>& traces,
                                              const std::vector<WantedCheck>& checks, const KernelList& list);

}  // namespace cudaprobe
