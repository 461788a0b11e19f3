// What one untimed run of the user's kernel wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace cudaprobe {

// Enough of an output to tell, without the output, whether another run gave the same.
struct OutputFingerprint {
  std::string name;
  int64_t elements = 0;
  int64_t written = 0;  // those whose bits changed
  int64_t not_finite = 0;
  std::optional<std::string> check;  // the reduction that it is compared by
  double tolerance = 0;
  // For each class of indices, a sum with random signs and the magnitude that its tolerance is a share of. Under
  // `check`, the reduction alone. Empty for an output that is ignored or that varies from run to run.
  std::vector<double> sums;
  std::vector<double> scales;
  CUDAPROBE_FIELDS(name, elements, written, not_finite, check, tolerance, sums, scales)
};

struct TrialFacts {
  std::string input_digest;
  std::vector<OutputFingerprint> outputs;
  bool explored = false;  // added because of this run's timings, so another run may not have it
  CUDAPROBE_FIELDS(input_digest, outputs, explored)
};

}  // namespace cudaprobe
