#pragma once

#include "judge/criteria.hpp"

namespace cudaprobe {

// False when a case failed that had to work, when a worker was lost, or when every case was skipped.
bool measurements_succeeded(const Report& report, const Criteria& criteria);

}  // namespace cudaprobe
