// Judges one result against its counterpart in the baseline.
#pragma once

#include "analysis/differences.hpp"
#include "analysis/rules.hpp"

namespace cudaprobe {

ComparedResult judge_pair(const Report& baseline, const ResultPair& pair, bool same_gpu, const Rules& rules);

}  // namespace cudaprobe
