#include "tune/search/joint_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace cudaprobe {

JointCheck::JointCheck(std::vector<Nomination> nominations) : nominations_(std::move(nominations)) {
  std::ranges::stable_sort(nominations_, {}, [](const Nomination& one) { return one.ids.empty(); });
  for (const Nomination& one : nominations_) {
    if (!one.ids.empty()) checks_.push_back(one.check);
  }
  for (size_t i = 0; i < nominations_.size(); ++i) {
    for (const auto& [candidate, edit] : nominations_[i].edits) {
      for (const EditedKernel& kernel : std::span(edit.effects.kernels).subspan(1)) {
        const Place place = add_candidate(kernel);
        others_[{i, candidate}].push_back(place);
      }
    }
  }
}

JointCheck::Place JointCheck::add_candidate(const EditedKernel& kernel) {
  const size_t check = std::ranges::find(checks_, kernel.symbol, &WantedCheck::symbol) - checks_.begin();
  if (check == checks_.size()) {
    const auto swept =
        std::ranges::find(nominations_, kernel.symbol, [](const Nomination& one) { return one.check.symbol; });
    checks_.push_back(swept == nominations_.end() ? WantedCheck{kernel.symbol, kernel.typical} : swept->check);
  }
  checks_[check].candidates.push_back(kernel.launch);
  return {check, checks_[check].candidates.size() - 1};
}

std::vector<SideEffects> JointCheck::side_effects_of(size_t nomination, const std::vector<CheckOutcome>& outcomes,
                                                     const std::set<std::string>& settled) const {
  std::vector<SideEffects> all(nominations_[nomination].ids.size());
  for (const auto& [key, places] : others_) {
    if (key.first != nomination) continue;
    SideEffects& effects = all[key.second];
    for (const auto& [check, position] : places) {
      const std::string& symbol = checks_[check].symbol;
      const std::string name = shorten_name(parse_function_name(demangle(symbol)).name);
      const CandidateOutcome& outcome = outcomes[check].candidates[position];
      effects.kernels.push_back({symbol, checks_[check].candidates[position].geometry.block, outcome});
      if (outcome.failure) {
        effects.fault = fmt::format("also changes {}, which is then wrong on its launch {}, where {}", name,
                                    outcome.failure->launch, outcome.failure->reason);
      } else if (outcomes[check].obstacle || !outcome.speedup) {
        effects.doubt = fmt::format("it also changes {}, and {}", name,
                                    outcomes[check].obstacle.value_or("that was not checked in the program"));
      } else if (settled.contains(symbol)) {
        effects.doubt = fmt::format("it also changes {}, for which another change is recommended", name);
      }
    }
  }
  return all;
}

void JointCheck::conclude(const std::vector<CheckOutcome>& outcomes, Report& report) const {
  std::set<std::string> settled;
  // A kernel without a winner waits, since another's edit may yet change it.
  for (const bool needs_winner : {true, false}) {
    for (size_t i = 0; i < nominations_.size() && !nominations_[i].ids.empty(); ++i) {
      const Nomination& nomination = nominations_[i];
      if (settled.contains(nomination.check.symbol)) continue;
      const std::vector<SideEffects> effects = side_effects_of(i, outcomes, settled);
      const auto winner = winning_candidate(nomination, outcomes[i], report, effects);
      if (needs_winner && !winner) continue;
      conclude_nomination(nomination, outcomes[i], report, effects);
      settled.insert(nomination.check.symbol);
      for (size_t k = 0; winner && k < effects[*winner].kernels.size(); ++k)
        settled.insert(effects[*winner].kernels[k].symbol);
    }
  }
}

}  // namespace cudaprobe
