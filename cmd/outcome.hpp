#pragma once

#include "model/report.hpp"

namespace cudaprobe {

// False when a case failed, or when every case was skipped. A sweep needs only one block size that worked: finding
// the ones that do not is part of its job.
bool measurements_succeeded(const Report& report);

}  // namespace cudaprobe
