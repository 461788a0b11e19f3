// What, besides the figures, is not the same in two runs.
#pragma once

#include <optional>
#include <vector>

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

// A result and its counterpart. One of the two may be null.
struct ResultPair {
  const Result* baseline;
  const Result* current;
  std::optional<int64_t> absent_from;  // the current GPU that lacks it, where several share a counterpart
};

// The GPUs, the hosts, the software, and the method of the paired results.
std::vector<Difference> find_differences(const Report& baseline, const Report& current,
                                         const std::vector<ResultPair>& pairs, const Criteria& criteria);

}  // namespace cudaprobe
