// Chooses among the tilings of a product without running any.
#pragma once

#include <optional>
#include <string>

#include "probes/matmul/tiling.hpp"

namespace cudaprobe {

// For ranking the tilings of one product, so it leaves out what they all pay, such as reading device memory.
double estimate_seconds(const Tiling& tiling, const Product& product, const DeviceInfo& device);

// The candidate with the lowest estimate.
Tiling choose_tiling(TiledKernel kernel, const Product& product, const DeviceInfo& device);

// What the row called `mma` or `tuned` runs. Nothing for other rows, and for a `tuned` that has no kernel.
std::optional<Tiling> row_tiling(const std::string& name, const Product& product, const DeviceInfo& device);

}  // namespace cudaprobe
