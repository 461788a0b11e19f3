// What the kernel log says about each GPU.
#pragma once

#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

inline constexpr const char* xid_unchecked_code = "xid_unchecked";

// Those of this GPU, oldest first. Requires report.checkup, as does the next.
std::vector<XidError> xids_of(const Report& report, const GpuCheckup& gpu);

std::vector<Finding> judge_xids(const Report& report);

}  // namespace cudaprobe
