// Sweeps of the tiles that `matmul`'s tuned kernel chooses from. Their `block` is the part of C that a block computes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result_group.hpp"
#include "probes/sweep/builtin/kernel_table.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

std::vector<KernelDescription> tile_study_descriptions();
bool is_tile_study_name(const std::string& name);

// Throws a usage error for a size of two dimensions.
void check_tile_study_options(const SweepOptions& options);

// Each tile whole, and also with the best split of K where that might be faster.
std::vector<Case> plan_tile_study(const std::string& name, const SweepOptions& options, const DeviceInfo& device);

BoundKernel bind_tile_study(Gpu& gpu, const Result& planned);

// The row that `matmul` would pick, or null.
const Result* cost_models_choice(const std::vector<const Result*>& rows);

// The fastest tile, and how the cost model's choice did.
std::optional<Finding> conclude_tile_study(const ResultGroup& sweep);

}  // namespace cudaprobe
