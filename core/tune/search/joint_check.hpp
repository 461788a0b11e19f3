// The check of all nominations in one run of the program, with the other kernels that their edits would change.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tune/search/nomination.hpp"

namespace cudaprobe {

class JointCheck {
 public:
  // The costliest kernel's first. One without candidates still says how its kernel's output is compared.
  explicit JointCheck(std::vector<Nomination> nominations);

  const std::vector<WantedCheck>& checks() const { return checks_; }
  // No kernel gets two recommendations, since they were not checked together.
  void conclude(const std::vector<CheckOutcome>& outcomes, Report& report) const;

 private:
  struct Place {
    size_t check = 0;
    size_t candidate = 0;
  };

  Place add_candidate(const EditedKernel& kernel);
  std::vector<SideEffects> side_effects_of(size_t nomination, const std::vector<CheckOutcome>& outcomes,
                                           const std::set<std::string>& settled) const;

  std::vector<Nomination> nominations_;
  std::vector<WantedCheck> checks_;  // those of the nominations that have candidates come first
  std::map<std::pair<size_t, size_t>, std::vector<Place>> others_;  // by nomination and candidate
};

}  // namespace cudaprobe
