// Compiles the user's kernel for one architecture and plans its cases, all without a GPU.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/sweep/compile/kernel_builds.hpp"
#include "probes/sweep/file/options.hpp"
#include "probes/sweep/spec/spec_sweep.hpp"

namespace cudaprobe {

struct SweptSources {
  KernelFile file;
  std::optional<KernelFile> against;  // if that names a file and not a kernel
};

// It refers to the sources and the options, which must outlive it.
struct FilePlan {
  // They own the cubins that the sweeps name.
  std::unique_ptr<KernelBuilds> builds;
  std::unique_ptr<KernelBuilds> against;
  std::vector<SpecSweep> sweeps;  // one for each size
};

// Gives the name of a kernel's results.
using NameSweep = std::function<std::string(const std::string& kernel)>;

// Throws for whatever is wrong with the file or the arguments.
FilePlan plan_file_sweep(const SweptSources& sources, const FileSweepOptions& options, const DeviceInfo& device,
                         const NameSweep& name_sweep);

// The limits that every GPU of this architecture has, and no peaks. Throws a usage error for an unknown one.
DeviceInfo limits_of_architecture(int version);

}  // namespace cudaprobe
