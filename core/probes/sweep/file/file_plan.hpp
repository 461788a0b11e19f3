// Compiles the user's kernel for one architecture and plans its cases, all without a GPU.
#pragma once

#include "probes/sweep/file/options.hpp"
#include "probes/sweep/file/requests.hpp"

namespace cudaprobe {

struct FilePlan {
  std::unique_ptr<KernelBuilds> builds;  // owns the cubins that `setup` names
  SweptFile description;
  PrepareKernelRequest setup;
  std::vector<Case> cases;
  std::vector<Finding> findings;
};

// Throws for whatever is wrong with the file or the arguments.
FilePlan plan_file_sweep(const KernelFile& file, const FileSweepOptions& options, const SearchSpace& space,
                         const DeviceInfo& device);

// The limits that every GPU of this architecture has, and no peaks. Throws a usage error for an unknown one.
DeviceInfo limits_of_architecture(int version);

}  // namespace cudaprobe
