#pragma once

#include <string>
#include <vector>

#include "run/case.hpp"

namespace cudaprobe::test {

// For each group, the ids of its cases with spaces between.
inline std::vector<std::string> ids_of(const Plan& plan) {
  std::vector<std::string> ids;
  for (const CaseGroup& group : plan) {
    ids.emplace_back();
    for (const Case& planned : group) ids.back() += (ids.back().empty() ? "" : " ") + planned.result.id;
  }
  return ids;
}

}  // namespace cudaprobe::test
