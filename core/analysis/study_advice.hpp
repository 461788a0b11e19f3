// Sweeps that vary something other than the block, and so have no block to recommend.
#pragma once

#include "model/report.hpp"

namespace cudaprobe {

bool is_study(const ResultGroup& sweep);
std::optional<Finding> conclude_study(const ResultGroup& sweep);

}  // namespace cudaprobe
