// Finds the GPUs that are slower than others of their model, and the ones that failed.
#pragma once

#include <optional>
#include <vector>

#include "judge/fleet_digest.hpp"
#include "judge/rules.hpp"

namespace cudaprobe {

struct FleetInput {
  int64_t reports = 0;
  std::vector<GpuDigest> digests;
  std::vector<UnreadableFile> unreadable;
};

// Throws a usage error when a pattern matches nothing.
Fleet survey_fleet(const FleetInput& input, const Rules& rules, std::optional<int64_t> expected_count);

}  // namespace cudaprobe
