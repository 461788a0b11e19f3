// Fits the constants of matmul's cost model to recorded timings. Needs no GPU.
#pragma once

#include <filesystem>

#include "probes/matmul/cost_model.hpp"

namespace cudaprobe {

// The file is the output of --tilings. The search starts from today's constants.
MatmulCosts fit_matmul_costs(const std::filesystem::path& timings);

}  // namespace cudaprobe
