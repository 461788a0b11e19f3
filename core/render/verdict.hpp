// The one line that a page opens with and a command ends with.
#pragma once

#include "render/views.hpp"

namespace cudaprobe {

// For a terminal to end with. Green is only for what was held against something, and plain for an answer that was not.
Section closing_verdict(Note line);

// For a report that has no verdict of its own kind, as a gate or a checkup has. Nothing if it has nothing to judge.
std::optional<Note> judge_report(const Report& report, const Views& views);

// That the run ended early, or found a problem.
std::optional<Note> failure_verdict(const Report& report);

// Sums up the verdicts of several runs.
Note sum_up_verdicts(const std::vector<Tone>& tones);

// Names the GPUs that the survey found slow, if any.
std::optional<Note> slow_gpus_verdict(const Fleet& survey);

// "2 warnings (low_clock and gpu_shared)". Empty if there is no finding of that severity.
std::string count_and_name(const Report& report, Severity severity);

}  // namespace cudaprobe
