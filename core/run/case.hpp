// One planned measurement.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace cudaprobe {

// How long the sampler spends on a case, in wall-clock seconds.
struct Budget {
  double warmup_seconds = 0.002;
  double sample_seconds = 0.001;  // short operations are batched up to this
  double min_seconds = 0;
  double max_seconds = 0.05;
  CUDAPROBE_FIELDS(warmup_seconds, sample_seconds, min_seconds, max_seconds)
};

struct Case {
  // The identity, the work and the peak. A status other than ok means that planning has already decided the case.
  Result result;
  Budget budget;
  CUDAPROBE_FIELDS(result, budget)
};

// Cases whose samples alternate, so that drifting clocks and temperature affect them alike.
using CaseGroup = std::vector<Case>;
using Plan = std::vector<CaseGroup>;

// Ends one case, and leaves the others to run.
class CaseFailure : public std::runtime_error {
 public:
  CaseFailure(Status status, const std::string& reason) : std::runtime_error(reason), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

// A case turned down before it ran, so the worker is still sound.
class Refusal : public CaseFailure {
 public:
  using CaseFailure::CaseFailure;
};

}  // namespace cudaprobe
