#pragma once

#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

std::vector<Finding> advise_on_launches(const Report& report, const ResultGroup& group);

}  // namespace cudaprobe
