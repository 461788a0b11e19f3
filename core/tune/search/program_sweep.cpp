#include "tune/search/program_sweep.hpp"

#include <fmt/format.h>

#include <utility>

#include "launch/address_ranges.hpp"
#include "run/process.hpp"
#include "tune/search/capture_plan.hpp"
#include "tune/search/joint_check.hpp"

namespace cudaprobe {
namespace {

ProgramLaunches launches_in(const ProgramRun& program, const KernelList& list) {
  ProgramLaunches launches{.is_complete = !program.lacks_kernels};
  for (const ProgramKernel& kernel : program.kernels) {
    LaunchedKernel& launched = launches.kernels.emplace_back(LaunchedKernel{kernel.symbol, kernel.geometry});
    int64_t calls = 0;
    for (const auto& [geometry, total] : list.shapes_of({kernel.symbol, kernel.geometry})) {
      launched.shapes.push_back(geometry);
      calls += total.calls;
    }
    launched.has_other_blocks = calls < kernel.calls;
  }
  return launches;
}

}  // namespace

ProgramSweep::ProgramSweep(const CaptureOptions& capture, const FileSweepOptions& options, Report& report)
    : runs_(capture, ProgramRuns::Purpose::sweep, report) {
  constexpr size_t most_kernels = 3;
  check_consistency(options);
  check_capture_options(options, false);
  captures_ = runs_.capture(most_kernels, folder_.path());
  throw_if_interrupted();
  for (const Capture& one : captures_)
    sweeps_.emplace_back(options, one, capture.command.front(), launches_in(*report.program, runs_.kernel_list()));
}

DeviceSelection ProgramSweep::programs_gpu() const { return DeviceSelection::preferring(captures_.front().gpu_uuid); }

std::map<std::string, std::string> ProgramSweep::worker_variables() const { return variables_to_hold(captures_); }

void ProgramSweep::run(Supervisor& supervisor, const DeviceInfo& device, bool dry_run) {
  Report& report = supervisor.report();
  auto capture = captures_.begin();
  for (FileSweep& sweep : sweeps_) {
    const ProgramKernel& kernel = capture++->program.value().kernels.front();
    try {
      dry_run ? sweep.dry_run(report, &device) : sweep.run(supervisor, device);
    } catch (const Error& error) {
      const bool is_about_this_kernel =
          error.category() == ErrorCategory::measurement || error.info().code == error_code::bad_input.name;
      if (!is_about_this_kernel || sweeps_.size() == 1) throw;
      supervisor.release_gpu();

      report.findings.push_back({error.info().code, Severity::error,
                                 fmt::format("{} was not swept: {}.", shorten_name(kernel.name), error.what()),
                                 error.info().advice, device.index});
    }
  }
  if (!dry_run && !std::exchange(is_checked_, true)) check_in_program(supervisor, device);
}

void ProgramSweep::check_in_program(Supervisor& supervisor, const DeviceInfo& device) {
  std::vector<Nomination> nominations;
  for (const FileSweep& sweep : sweeps_) {
    if (auto nomination = sweep.nomination(supervisor.report(), device)) nominations.push_back(std::move(*nomination));
  }
  const JointCheck check(std::move(nominations));
  if (check.checks().empty()) return;
  supervisor.progress().clear();
  supervisor.release_gpu();
  check.conclude(runs_.check(check.checks()), supervisor.report());
}

}  // namespace cudaprobe
