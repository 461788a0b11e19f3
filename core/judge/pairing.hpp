// Which GPU and which result of a baseline each current one is held to.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "judge/differences.hpp"

namespace cudaprobe {

using DeviceIndex = std::optional<int64_t>;

// Each current GPU's counterpart: itself under any index, or else one of its model, or else whichever is left. A GPU in
// the baseline serves as many of its model as need it.
std::map<DeviceIndex, DeviceIndex> pair_devices(const Report& baseline, const Report& current);

// The current results in their order, and then what worked in the baseline and has no counterpart.
std::vector<ResultPair> pair_results(const Report& baseline, const Report& current);

bool is_same_gpu(const Report& baseline, const Report& current, const ResultPair& pair);

}  // namespace cudaprobe
