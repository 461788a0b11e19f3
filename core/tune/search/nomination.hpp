// The launches that beat the program's own in the replay, on their way to the check in the program and back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "program/check_outcome.hpp"
#include "tune/search/autotune.hpp"
#include "tune/search/options.hpp"
#include "tune/search/rebuilt_block.hpp"

namespace cudaprobe {

struct Nomination {
  std::string sweep;  // the name of its results
  int64_t device = 0;
  WantedCheck check;
  std::vector<std::string> ids;       // of its candidates, the preferred one first
  std::map<size_t, BlockEdit> edits;  // for those that were rebuilt
};

// What a candidate's edit did to the program's other kernels.
struct SideEffects {
  struct Kernel {
    std::string symbol;
    Dim3 block;
    CandidateOutcome outcome;
  };
  std::vector<Kernel> kernels;
  std::optional<std::string> fault;  // it completes "Block 256 "
  std::optional<std::string> doubt;
};

// Whether the user's formulas give the grid or the shared memory. They are worked out for the captured launch alone.
bool gives_launch_formulas(const FileSweepOptions& options);
CandidateLaunch as_candidate(const SweepPlan& sweep, const Result& row);

// Nothing unless the program's launch was timed. It has no candidates unless some launch is measurably faster.
std::optional<Nomination> nominate(const Report& report, int64_t device, const SweepPlan& sweep, const Capture& capture,
                                   const FileSweepOptions& options, const ReplayFacts& facts);

// Takes the rows that were wrong out of the ranking, and recommends the launch that saves most of those that held.
// `effects` has one for each candidate, or none.
void conclude_nomination(const Nomination& nomination, const CheckOutcome& outcome, Report& report,
                         const std::vector<SideEffects>& effects = {});
// The one that conclude_nomination would recommend.
std::optional<size_t> winning_candidate(const Nomination& nomination, const CheckOutcome& outcome, Report& report,
                                        const std::vector<SideEffects>& effects);

}  // namespace cudaprobe
