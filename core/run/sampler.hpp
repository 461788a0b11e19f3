// The one measuring loop: verify, warm up, sample until the median is stable, verify again.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "run/case.hpp"
#include "run/workload.hpp"

namespace cudaprobe {

// A steady clock, in seconds.
double seconds_now();

// Why sampling should stop now (a stop_reason), or null to go on.
const char* reason_to_stop(const std::vector<double>& samples, double elapsed_seconds, const Budget& budget);

// Runs once on a poisoned output and verifies it.
Check run_checked(Workload& workload);

// Seconds for `runs` runs in a row, after a reset.
double time_runs(Workload& workload, Stopwatch& stopwatch, int64_t runs);

// How many runs make a sample of about `sample_seconds`.
int64_t choose_batch(Workload& workload, double sample_seconds);

struct Subject {
  Workload* workload;
  Result* result;
};

// Samples the subjects in turn and fills in their results. Each one gets the budget.
void sample(std::span<const Subject> subjects, const Budget& budget, const std::function<double()>& now = seconds_now);

}  // namespace cudaprobe
