// Compiles the user's kernel for one architecture and plans its cases, all without a GPU.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "probes/sweep/compile/kernel_builds.hpp"
#include "probes/sweep/file/options.hpp"
#include "probes/sweep/spec/spec_sweep.hpp"

namespace cudaprobe {

struct FilePlan {
  std::unique_ptr<KernelBuilds> builds;  // owns the cubins that `sweep` names
  SpecSweep sweep;
};

// Gives the name of a kernel's results.
using NameSweep = std::function<std::string(const std::string& kernel)>;

// Throws for whatever is wrong with the file or the arguments.
FilePlan plan_file_sweep(const KernelFile& file, const FileSweepOptions& options, const SearchSpace& space,
                         const DeviceInfo& device, const NameSweep& name_sweep);

// The limits that every GPU of this architecture has, and no peaks. Throws a usage error for an unknown one.
DeviceInfo limits_of_architecture(int version);

}  // namespace cudaprobe
