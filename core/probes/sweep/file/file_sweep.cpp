#include "probes/sweep/file/file_sweep.hpp"

#include "probes/sweep/compile/kernel_file.hpp"

namespace cudaprobe {

FileSweep::FileSweep(FileSweepOptions options)
    : options_(std::move(options)), sources_{read_kernel_file(options_.path)} {
  check_consistency(options_);
  const KernelFile& file = sources_.file;
  const bool compiles = !options_.macros.empty() || !options_.block_macros.empty() || options_.compile.fast_math ||
                        !options_.compile.include_folders.empty();
  if (compiles && file.kind != KernelFile::Kind::source) {
    throw usage_error(file.path + " is already compiled, so -D, -I, --block-macros and --fast-math cannot apply");
  }
  if (file.kind == KernelFile::Kind::cubin &&
      (!options_.compile.linked_files.empty() || !options_.compile.flags.empty())) {
    throw usage_error(file.path + " is machine code, so --link and nvcc's flags cannot apply");
  }
  // No kernel has a dot or a slash in its name, ahead of its template arguments.
  if (const auto& against = options_.against; against && against->find_first_of("./") < against->find('<')) {
    sources_.against = read_kernel_file(*against);
  }
}

const std::vector<SpecSweep>& FileSweep::plan_for(const DeviceInfo& device, const Report& report) {
  const auto name_sweep = [&](const std::string& kernel) {
    if (!name_) name_ = unused_sweep_name(report, kernel);
    return *name_;
  };
  if (!plans_.contains(device.index))
    plans_.emplace(device.index, plan_file_sweep(sources_, options_, device, name_sweep));
  return plans_.at(device.index).sweeps;
}

void FileSweep::run(Supervisor& supervisor, const DeviceInfo& device) {
  for (const SpecSweep& sweep : plan_for(device, supervisor.report())) run_spec_sweep(supervisor, device, sweep);
}

DeviceInfo FileSweep::assumed_device() const {
  if (options_.architecture) return limits_of_architecture(architecture_version(*options_.architecture));
  constexpr int hopper = 90;
  const KernelFile& file = sources_.file;
  return limits_of_architecture(knows_architecture() ? read_cubin(file.contents, file.path).sm_version : hopper);
}

void FileSweep::dry_run(Report& report, const DeviceInfo* device) {
  const auto index = device == nullptr ? std::nullopt : std::optional(device->index);
  for (const SpecSweep& sweep : plan_for(device == nullptr ? assumed_device() : *device, report)) {
    report_dry_run(report, index, sweep);
  }
}

void FileSweep::check_input() {
  try {
    plan_for(assumed_device(), {});
  } catch (const Error& error) {
    // A missing compiler matters less than the missing GPU.
    if (error.category() != ErrorCategory::measurement) throw;
  }
}

}  // namespace cudaprobe
