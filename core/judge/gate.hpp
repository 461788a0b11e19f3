// Holds a whole run to a baseline and to limits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "judge/retries.hpp"
#include "judge/rules.hpp"
#include "model/report.hpp"

namespace cudaprobe {

struct Gate {
  std::optional<Report> baseline;  // nothing when there are only limits
  Rules rules;
  bool asks_for_every_gpu = false;  // so a live run misses one that only the baseline has
};

// The finding by which a run disowns its figures, so that it cannot be a baseline. Null if there is none.
const Finding* why_figures_read_low(const Report& report);

// Fails the comparison for each error of the current run. Call it again if the run gains findings.
void hold_faults_against(const Report& current, Comparison& comparison, bool warnings_fail = false);

// Whatever worked in the baseline and is not in `current` is missing. Throws when the two have no results in common,
// when the baseline is unsound, or when a pattern matches nothing.
Comparison compare_saved_run(const Gate& gate, const Report& current, const Criteria& criteria);

// Throws what can be known before measuring. `probes` are those that may run.
void check_gate(const Gate& gate, const std::vector<std::string>& probes);

// Judges only the cases that this run was asked for. Suspects are measured again, if `remeasure` is given, and the
// report keeps the attempt that was judged.
Comparison compare_live_run(const Gate& gate, Report& current, const Remeasure& remeasure, const Criteria& criteria);

}  // namespace cudaprobe
