#include "program/check_outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace cudaprobe {
namespace {

// A candidate's trials on launches of one geometry, and those of the program's own launch beside them.
struct PairedTimes {
  int64_t launches = 0;
  double own = 0;
  double candidate = 0;
};
using TimesByGeometry = std::map<LaunchGeometry, PairedTimes>;

// A shape that was not checked is taken to gain as the others do together.
void weigh_times(const TimesByGeometry& times, const std::map<LaunchGeometry, ShapeTotal>& shapes,
                 CandidateOutcome& outcome) {
  PairedTimes all;
  for (const auto& [geometry, pair] : times) all = {0, all.own + pair.own, all.candidate + pair.candidate};
  if (all.own == 0) return;
  double listed_seconds = 0;
  for (const auto& [geometry, listed] : shapes) {
    const auto timed = times.find(geometry);
    const PairedTimes& pair = timed == times.end() ? all : timed->second;
    const double alone = timed == times.end()
                             ? listed.seconds
                             : pair.own * static_cast<double>(listed.calls) / static_cast<double>(pair.launches);
    // A launch that shares the GPU or waits for managed pages is listed as longer than it is alone. No block saves
    // that.
    outcome.saved_seconds += std::min(alone, listed.seconds) * (1 - pair.candidate / pair.own);
    listed_seconds += listed.seconds;
  }
  outcome.speedup =
      listed_seconds > 0 ? listed_seconds / (listed_seconds - outcome.saved_seconds) : all.own / all.candidate;
}

std::unordered_map<int64_t, GpuEvent> records_of_trials(const ProcessTrace& trace) {
  std::unordered_map<int64_t, GpuEvent> records;
  EventStream<TrialEvent> trials({&trace, 1});
  for (TrialEvent trial; trials.read(trial);) records[trial.correlation];
  EventStream<GpuEvent> events({&trace, 1});
  for (GpuEvent event; events.read(event);) {
    if (const auto found = records.find(event.correlation); found != records.end()) found->second = event;
  }
  return records;
}

// The GPU's records show every launch in a graph, and the library counts those that it could have checked.
void note_unfollowed_graphs(const ProcessTrace& trace, const std::vector<WantedCheck>& checks,
                            std::vector<CheckOutcome>& outcomes) {
  std::map<int64_t, int64_t> launches_by_name;
  EventStream<GpuEvent> events({&trace, 1});
  for (GpuEvent event; events.read(event);) {
    if (event.in_graph != 0) ++launches_by_name[event.name];
  }
  std::vector<size_t> in_graphs;
  int64_t recorded = 0;
  for (const auto& [name, launches] : launches_by_name) {
    const auto check = std::ranges::find(checks, trace.name(name), &WantedCheck::symbol);
    if (check == checks.end()) continue;
    in_graphs.push_back(check - checks.begin());
    recorded += launches;
  }
  if (recorded <= trace.header.followed_graph_launches) return;
  for (const size_t check : in_graphs) outcomes[check].obstacle = unfollowed_graph;
}

}  // namespace

std::vector<CheckOutcome> read_check_outcomes(const std::vector<ProcessTrace>& traces,
                                              const std::vector<WantedCheck>& checks, const KernelList& list) {
  std::vector<CheckOutcome> outcomes(checks.size());
  for (size_t i = 0; i < checks.size(); ++i) outcomes[i].candidates.resize(checks[i].candidates.size());
  std::map<std::pair<int64_t, int64_t>, TimesByGeometry> times;
  for (const ProcessTrace& trace : traces) {
    const auto records = records_of_trials(trace);
    GpuEvent own;
    EventStream<TrialEvent> trials({&trace, 1});
    for (TrialEvent trial; trials.read(trial);) {
      const GpuEvent& record = records.at(trial.correlation);
      CheckOutcome& outcome = outcomes.at(trial.check);
      outcome.launches = std::max(outcome.launches, trial.launch);
      if (trial.candidate == own_candidate) {
        own = record;
        continue;
      }
      CandidateOutcome& candidate = outcome.candidates.at(trial.candidate);
      ++candidate.launches_right;
      candidate.changes_bits = candidate.changes_bits || trial.changes_bits != 0;
      if (own.nanoseconds == 0 || record.nanoseconds == 0) continue;
      PairedTimes& pair = times[{trial.check, trial.candidate}][own.geometry];
      ++pair.launches;
      pair.own += static_cast<double>(own.nanoseconds) * 1e-9;
      pair.candidate += static_cast<double>(record.nanoseconds) * 1e-9;
    }
    note_unfollowed_graphs(trace, checks, outcomes);
    for (const CheckFailure& failure : trace.check_failures) {
      CheckOutcome& outcome = outcomes.at(failure.check);
      if (failure.candidate == own_candidate) {
        outcome.obstacle = fmt::format("launch {} could not be checked, since {}", failure.launch, failure.reason);
      } else if (auto& first = outcome.candidates.at(failure.candidate).failure; !first) {
        first = failure;
      }
    }
  }
  for (int64_t check = 0; check < std::ssize(checks); ++check) {
    CheckOutcome& outcome = outcomes[check];
    const auto shapes = list.shapes_of(checks[check]);
    int64_t listed = 0;
    for (const auto& [geometry, total] : shapes) listed += total.calls;
    outcome.launches = std::max(outcome.launches, listed);
    for (int64_t candidate = 0; candidate < std::ssize(outcome.candidates); ++candidate) {
      weigh_times(times[{check, candidate}], shapes, outcome.candidates[candidate]);
      outcome.launches = std::max(outcome.launches, outcome.candidates[candidate].launches_right);
    }
  }
  return outcomes;
}

}  // namespace cudaprobe
