// Built-in sweeps that show one effect, by varying something besides the block.
#pragma once

#include <string>
#include <vector>

#include "probes/sweep/builtin/kernel_table.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

std::vector<KernelDescription> study_descriptions();
bool is_study_name(const std::string& name);

// Throws a usage error for a size or a block of more than one dimension.
void check_study_options(const std::string& name, const SweepOptions& options);

std::vector<Case> plan_study(const std::string& name, const SweepOptions& options, const DeviceInfo& device);

BoundKernel bind_study(Gpu& gpu, const Result& planned);

}  // namespace cudaprobe
