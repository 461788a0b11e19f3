#include "tune/search/file_sweep.hpp"

#include <fmt/format.h>

#include "compile/kernel_file.hpp"
#include "launch/address_ranges.hpp"
#include "trace/injection.hpp"
#include "tune/search/capture_plan.hpp"
#include "tune/search/later_launches.hpp"

namespace cudaprobe {

FileSweep::FileSweep(FileSweepOptions options) : options_(std::move(options)) {
  check_consistency(options_);
  if (is_capture_file(options_.path) || options_.path.ends_with(".capture")) {
    if (options_.from) throw usage_error(options_.path + " is a capture itself, and --from goes with source");
    use_capture(open_capture(options_.path), options_.path);
    if (options_.kernel && match_kernel(*options_.kernel, sources_.capture->symbol) == NameMatch::none) {
      throw usage_error(fmt::format("--kernel: {} holds {}, and no other kernel", options_.path,
                                    shorten_name(demangle(sources_.capture->symbol))));
    }
    return;
  }
  sources_.file = read_kernel_file(options_.path);
  if (options_.from) use_capture(open_capture(*options_.from), *options_.from);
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

FileSweep::FileSweep(FileSweepOptions options, Capture capture, const std::string& shown)
    : options_(std::move(options)) {
  use_capture(std::move(capture), shown);
}

void FileSweep::use_capture(Capture capture, const std::string& shown) {
  check_capture_options(options_, options_.from.has_value());
  (options_.from ? sources_.against.emplace() : sources_.file) = captured_code(capture, shown);
  options_.cooperative = options_.cooperative || capture.cooperative;
  sources_.capture = std::move(capture);
}

std::map<std::string, std::string> FileSweep::worker_variables() const {
  if (!sources_.capture) return {};
  return variables_to_hold({&*sources_.capture, 1});
}

void FileSweep::link_to_program(Report& report) const {
  if (!sources_.capture || !sources_.capture->program) return;
  if (!report.program) report.program = sources_.capture->program;
  for (ProgramKernel& kernel : report.program->kernels) {
    if (kernel.symbol == sources_.capture->symbol) kernel.sweep = name_;
  }
}

const std::vector<SweepPlan>& FileSweep::plan_for(const DeviceInfo& device, const Report& report) {
  const auto name_sweep = [&](const std::string& kernel) {
    if (!name_) name_ = unused_sweep_name(report, kernel);
    return *name_;
  };
  const auto plan = sources_.capture ? plan_capture_sweep : plan_file_sweep;
  if (!plans_.contains(device.index)) plans_.emplace(device.index, plan(sources_, options_, device, name_sweep));
  return plans_.at(device.index).sweeps;
}

void FileSweep::run(Supervisor& supervisor, const DeviceInfo& device) {
  const std::vector<SweepPlan>& sweeps = plan_for(device, supervisor.report());
  link_to_program(supervisor.report());
  for (const SweepPlan& sweep : sweeps) replay_facts_ = autotune(supervisor, device, sweep);
  if (!sources_.capture || sources_.capture->later_launches.empty() || options_.from) return;
  const int64_t checked =
      check_later_launches(supervisor, device, sweeps.front(), *sources_.capture, options_.path, options_);
  if (!supervisor.report().program) return;
  for (ProgramKernel& kernel : supervisor.report().program->kernels) {
    if (kernel.sweep == name_) kernel.launches_checked = checked;
  }
}

std::optional<Nomination> FileSweep::nomination(const Report& report, const DeviceInfo& device) const {
  if (!plans_.contains(device.index)) return std::nullopt;
  return nominate(report, device.index, plans_.at(device.index).sweeps.front(), sources_.capture.value(), options_,
                  replay_facts_);
}

const KernelFile* FileSweep::machine_code() const {
  if (options_.from) return &sources_.against.value();
  return sources_.file.kind == KernelFile::Kind::cubin ? &sources_.file : nullptr;
}

DeviceInfo FileSweep::assumed_device() const {
  if (options_.architecture) return limits_of_architecture(architecture_version(*options_.architecture));
  constexpr int hopper = 90;
  const KernelFile* const code = machine_code();
  return limits_of_architecture(code == nullptr ? hopper : read_cubin(code->contents, code->path).sm_version);
}

void FileSweep::dry_run(Report& report, const DeviceInfo* device) {
  const auto index = device == nullptr ? std::nullopt : std::optional(device->index);
  for (const SweepPlan& sweep : plan_for(device == nullptr ? assumed_device() : *device, report)) {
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
