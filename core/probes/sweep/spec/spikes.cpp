#include "probes/sweep/spec/spikes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "probes/sweep/spec/fingerprint.hpp"

namespace cudaprobe {
namespace {

struct Spiked {
  std::string id;
  Result* result;  // null for the trusted launch
  int64_t threads;
  SpikeOutcome outcome;

  char response(size_t spike) const {
    return spike < outcome.responses.size() ? outcome.responses[spike] : spike_response::unclear;
  }
  int64_t position(size_t spike) const { return spike_position(static_cast<int64_t>(spike), outcome.elements); }

  // The highest index that reaches its output, or -1.
  int64_t reach() const {
    int64_t highest = -1;
    for (size_t spike = 0; spike < outcome.responses.size(); ++spike) {
      if (response(spike) == spike_response::moved) highest = std::max(highest, position(spike));
    }
    return highest;
  }
};

// Whether spikes must point down to reach the output. Nothing if neither kind does.
std::optional<bool> choose_direction(Trials& trials, const std::string& id) {
  for (const bool downward : {false, true}) {
    const auto outcome = trials.probe(SpikeRequest{.id = id, .spikes = 16, .downward = downward});
    if (!outcome) break;
    if (outcome->responses.find(spike_response::moved) != std::string::npos) return downward;
  }
  return std::nullopt;
}

// Only launches with the same flat output compare: an index of a maximum, say, may be anywhere on a flat input.
std::optional<size_t> find_dropped(const Spiked& one, const std::vector<Spiked>& all) {
  std::vector<const Spiked*> peers;
  for (const Spiked& other : all) {
    if (!find_change(one.outcome.flat_outputs, other.outcome.flat_outputs)) peers.push_back(&other);
  }
  const int64_t reach = one.reach();
  for (size_t spike = 0; spike < one.outcome.responses.size(); ++spike) {
    if (one.response(spike) != spike_response::stayed) continue;
    int moved = 0;
    int stayed = 0;
    bool is_settled = one.position(spike) < reach;
    for (const Spiked* peer : peers) {
      const char response = peer->response(spike);
      if (response == spike_response::moved) ++moved;
      if (response == spike_response::stayed) ++stayed;
      if (peer->result == nullptr && response != spike_response::unclear) is_settled = true;
      if (peer->result == nullptr && response == spike_response::stayed) moved = INT32_MIN;
    }
    // Beyond all that it reads, the element may be outside the problem, and the other launch the wrong one.
    if (moved > 0 && (is_settled || moved > stayed)) return spike;
  }
  return std::nullopt;
}

std::optional<Finding> suspect_common_gap(const std::vector<Spiked>& all) {
  const auto may_be_right = [](const Spiked& one) { return std::has_single_bit(static_cast<uint64_t>(one.threads)); };
  if (std::ranges::any_of(all, may_be_right)) return std::nullopt;
  for (const Spiked& one : all) {
    const int64_t reach = one.reach();
    for (size_t spike = 0; spike < one.outcome.responses.size() && one.result->status == Status::ok; ++spike) {
      if (one.response(spike) != spike_response::stayed || one.position(spike) > reach) continue;
      return Finding{"drops_elements", Severity::warning,
                     fmt::format("No output depends on {}[{}], though they do on elements either side of it.",
                                 one.outcome.input, one.position(spike)),
                     "A tree of halvings needs a power of two: add one, such as 256, to --block."};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> reject_dropped_elements(Trials& trials, const std::vector<Voter>& voters,
                                               const std::optional<std::string>& trusted) {
  std::vector<Spiked> all;
  const auto add = [&](const std::string& id, Result* result) {
    all.push_back({id, result, volume(trials.launch(id).block)});
  };
  for (const Voter& voter : voters) add(voter.id(), voter.result);
  std::ranges::stable_sort(all, {}, &Spiked::threads);
  if (trusted) add(*trusted, nullptr);
  const auto downward = choose_direction(trials, all.back().id);
  if (!downward) return std::nullopt;

  int64_t most_threads = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    trials.show_progress(i, all.size(), all[i].id);
    // Enough for each of its own threads, and for those of the next two, which need someone to be compared with.
    most_threads = std::max(most_threads, all[std::min(i + 2, all.size() - 1)].threads);
    most_threads = std::max({most_threads, all[std::min(i + 1, all.size() - 1)].threads, all[i].threads});
    const auto outcome =
        trials.probe(SpikeRequest{.id = all[i].id, .spikes = scattered_spikes + most_threads, .downward = *downward});
    all[i].outcome = outcome.value_or(SpikeOutcome{});
  }
  for (const Spiked& one : all) {
    const auto spike = one.result == nullptr ? std::nullopt : find_dropped(one, all);
    if (!spike) continue;
    set_failure(*one.result, Status::wrong_result,
                fmt::format("drops elements of {} that reach the output of other launches", one.outcome.input));
  }
  return trusted ? std::nullopt : suspect_common_gap(all);
}

}  // namespace cudaprobe
