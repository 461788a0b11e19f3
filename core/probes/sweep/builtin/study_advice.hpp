// Sweeps that vary something other than the block, and so have no block to recommend.
#pragma once

#include <optional>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

bool is_study(const Report& report, const ResultGroup& sweep);
std::optional<Finding> conclude_study(const ResultGroup& sweep);

}  // namespace cudaprobe
