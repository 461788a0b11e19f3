#include "probes/sweep/file/file_sweep.hpp"

#include "probes/sweep/file/suspicions.hpp"
#include "probes/sweep/file/verification.hpp"

namespace cudaprobe {
namespace {

void add_findings(Report& report, std::vector<Finding> findings, const FilePlan& plan, std::optional<int64_t> device) {
  for (Finding& finding : findings) {
    finding.device = device;
    finding.subject = "sweep/" + plan.description.kernel;
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace

FileSweep::FileSweep(FileSweepOptions options)
    : options_(std::move(options)), file_(read_kernel_file(options_.path)), space_(plan_search(options_)) {
  const bool compiles = !options_.macros.empty() || !options_.block_macros.empty() || options_.compile.fast_math ||
                        !options_.compile.include_folders.empty();
  if (compiles && file_.kind != KernelFile::Kind::source) {
    throw usage_error(file_.path + " is already compiled, so -D, -I, --block-macros and --fast-math cannot apply");
  }
}

const FilePlan& FileSweep::plan_for(const DeviceInfo& device) {
  if (!plans_.contains(device.index)) plans_.emplace(device.index, plan_file_sweep(file_, options_, space_, device));
  return plans_.at(device.index);
}

void FileSweep::run(Supervisor& supervisor, const DeviceInfo& device) {
  const FilePlan& plan = plan_for(device);
  Report& report = supervisor.report();
  report.swept = SweptFileField{plan.description};
  add_findings(report, plan.findings, plan, device.index);

  std::vector<Case> cases = plan.cases;
  add_findings(report, screen_configurations(supervisor, device, plan.setup, options_.verify, cases), plan,
               device.index);
  run_sweep(supervisor, device, cases);
  for (const ResultGroup& group : group_results(report.results)) {
    if (group.device != device.index) continue;
    if (auto warning = suspect_short_runs(group.results)) add_findings(report, {*warning}, plan, device.index);
  }
}

DeviceInfo FileSweep::assumed_device() const {
  if (options_.architecture) return limits_of_architecture(architecture_version(*options_.architecture));
  constexpr int hopper = 90;
  return limits_of_architecture(knows_architecture() ? read_cubin(file_.contents, file_.path).sm_version : hopper);
}

void FileSweep::dry_run(Report& report, const DeviceInfo* device) {
  const auto index = device == nullptr ? std::nullopt : std::optional(device->index);
  const FilePlan& plan = plan_for(device == nullptr ? assumed_device() : *device);
  report.swept = SweptFileField{plan.description};
  report.swept->swept_file.dry_run = true;
  add_findings(report, plan.findings, plan, index);
  for (const Case& one : plan.cases) {
    Result& result = report.results.emplace_back(one.result);
    result.device = index;
    result.method = {};
  }
}

void FileSweep::check_input() {
  try {
    plan_for(assumed_device());
  } catch (const Error& error) {
    // A missing compiler matters less than the missing GPU.
    if (error.info().code != error_code::measurement_failed) throw;
  }
}

}  // namespace cudaprobe
