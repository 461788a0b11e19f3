// Sets of results that belong together.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace cudaprobe {

// The results that one table shows and one conclusion is about.
struct ResultGroup {
  std::optional<int64_t> device;
  std::string probe;
  std::string subject;  // "memcpy" or "sweep/triad"
  std::vector<const Result*> results;

  // The first measured result with this name, or null.
  const Result* measured(std::string_view name) const;
};

// One for each probe on each GPU, in order of first appearance. The groups point into `results`.
std::vector<ResultGroup> group_results(const std::vector<Result>& results);

// One group for each subject, in order of first appearance. Results without a subject are left out.
using SubjectOf = std::function<std::optional<std::string>(const Result&)>;
std::vector<ResultGroup> split_group(const ResultGroup& group, const SubjectOf& subject_of);

// The measured results, fastest first.
std::vector<const Result*> fastest_first(const std::vector<const Result*>& results);

}  // namespace cudaprobe
