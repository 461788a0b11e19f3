// The launches that beat the program's own in the replay, on their way to the check in the program and back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/check_outcome.hpp"
#include "tune/search/autotune.hpp"
#include "tune/search/options.hpp"

namespace cudaprobe {

struct Nomination {
  std::string sweep;  // the name of its results
  int64_t device = 0;
  WantedCheck check;
  std::vector<std::string> ids;  // of its candidates, the preferred one first
};

// Whether the user's formulas give the grid or the shared memory. They are worked out for the captured launch alone.
bool gives_launch_formulas(const FileSweepOptions& options);
CandidateLaunch as_candidate(const SweepPlan& sweep, const Result& row);

// Nothing unless some launch is measurably faster than the program's.
std::optional<Nomination> nominate(const Report& report, int64_t device, const SweepPlan& sweep, const Capture& capture,
                                   const FileSweepOptions& options, const ReplayFacts& facts);

// Takes the rows that were wrong out of the ranking, and recommends the launch that saves most of those that held.
void conclude_nomination(const Nomination& nomination, const CheckOutcome& outcome, Report& report);

}  // namespace cudaprobe
