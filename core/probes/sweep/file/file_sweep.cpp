#include "probes/sweep/file/file_sweep.hpp"

#include "probes/sweep/compile/kernel_file.hpp"

namespace cudaprobe {

FileSweep::FileSweep(FileSweepOptions options)
    : options_(std::move(options)), file_(read_kernel_file(options_.path)), space_(plan_search(options_)) {
  const bool compiles = !options_.macros.empty() || !options_.block_macros.empty() || options_.compile.fast_math ||
                        !options_.compile.include_folders.empty();
  if (compiles && file_.kind != KernelFile::Kind::source) {
    throw usage_error(file_.path + " is already compiled, so -D, -I, --block-macros and --fast-math cannot apply");
  }
}

const SpecSweep& FileSweep::plan_for(const DeviceInfo& device, const Report& report) {
  const auto name_sweep = [&](const std::string& kernel) {
    if (!name_) name_ = unused_sweep_name(report, kernel);
    return *name_;
  };
  if (!plans_.contains(device.index))
    plans_.emplace(device.index, plan_file_sweep(file_, options_, space_, device, name_sweep));
  return plans_.at(device.index).sweep;
}

void FileSweep::run(Supervisor& supervisor, const DeviceInfo& device) {
  run_spec_sweep(supervisor, device, plan_for(device, supervisor.report()));
}

DeviceInfo FileSweep::assumed_device() const {
  if (options_.architecture) return limits_of_architecture(architecture_version(*options_.architecture));
  constexpr int hopper = 90;
  return limits_of_architecture(knows_architecture() ? read_cubin(file_.contents, file_.path).sm_version : hopper);
}

void FileSweep::dry_run(Report& report, const DeviceInfo* device) {
  const auto index = device == nullptr ? std::nullopt : std::optional(device->index);
  report_dry_run(report, index, plan_for(device == nullptr ? assumed_device() : *device, report));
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
