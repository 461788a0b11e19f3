// Compiles the user's kernel for one architecture and plans its cases, all without a GPU.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compile/kernel_builds.hpp"
#include "launch/capture.hpp"
#include "tune/plan.hpp"
#include "tune/search/autotune.hpp"
#include "tune/search/edit_effects.hpp"
#include "tune/search/options.hpp"

namespace cudaprobe {

struct SweptSources {
  KernelFile file;
  std::optional<KernelFile> against;  // if that names a file and not a kernel
  std::optional<Capture> capture;
  // If the captured kernel may be rebuilt with another block.
  std::optional<SourceOptions> rebuild;
  ProgramLaunches launches;
};

// It refers to the sources and the options, which must outlive it.
struct FilePlan {
  // They own the cubins that the sweeps name.
  std::unique_ptr<KernelBuilds> builds;
  std::unique_ptr<KernelBuilds> against;
  std::vector<SweepPlan> sweeps;  // one for each size
};

// Gives the name of a kernel's results.
using NameSweep = std::function<std::string(const std::string& kernel)>;

// Throws for whatever is wrong with the file or the arguments.
FilePlan plan_file_sweep(const SweptSources& sources, const FileSweepOptions& options, const DeviceInfo& device,
                         const NameSweep& name_sweep);

// The steps that planning a capture has in common with it.
bool runs_on(int built_for, const DeviceInfo& device);
std::string architecture_for(const KernelFile& file, const FileSweepOptions& options, const DeviceInfo& device);
std::set<std::string> kernels_declared_in(const KernelFile& file);
bool takes_same_inputs(const KernelInterface& one, const KernelInterface& other);
SweepSubject describe_subject(const std::string& name, const Shape& size, const FileSweepOptions& options,
                              const KernelInputs& inputs, const std::vector<NamedIntegers>& scopes);

// The limits that every GPU of this architecture has, and no peaks. Throws a usage error for an unknown one.
DeviceInfo limits_of_architecture(int version);

}  // namespace cudaprobe
