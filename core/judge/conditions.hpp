// What a GPU's sensors read during one result, as a possible cause of its being slower than its peers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/peaks_as_run.hpp"

namespace cudaprobe {

// Small, since `fleet` keeps one for each result. Zero is unknown, or has no bearing on this result.
struct Conditions {
  int sm_clock_mhz = 0;
  int memory_clock_mhz = 0;
  int celsius = 0;
  int pcie_generation = 0;
  int pcie_width = 0;
  bool slowed_by_heat = false;
  bool slowed_by_supply = false;
  bool was_shared = false;
};

// `link` is its GPU's, under load.
Conditions conditions_of(const Result& result, Sensing sensing, const Link& link);

// The median of each reading.
Conditions usual_conditions(const std::vector<Conditions>& all);

// "SM clock 1110 MHz, not 1980". Nothing when the readings are like the usual ones.
std::optional<std::string> likely_cause(const Conditions& own, const Conditions& usual);

}  // namespace cudaprobe
