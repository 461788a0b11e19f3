// The little that `fleet` keeps of each report, so that thousands fit in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "model/report.hpp"

namespace cudaprobe {

struct Reading {
  std::string id;
  std::string unit;
  std::optional<double> value;
  Better better;
  double tolerance;                         // the default one
  std::shared_ptr<const OutlierPeer> pair;  // null but for a result between two GPUs
};

// One GPU in one report, or a report that has no GPU.
struct GpuDigest {
  Origin origin;
  std::string time;
  std::vector<Reading> readings;
  std::vector<FleetFailure> failures;
};

// Nothing for the output of `fleet` or `compare`, which may have been saved among the reports.
std::vector<GpuDigest> digest_report(const Report& report, const std::string& file, const Criteria& criteria);

}  // namespace cudaprobe
