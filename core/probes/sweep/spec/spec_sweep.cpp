#include "probes/sweep/spec/spec_sweep.hpp"

#include "model/format.hpp"
#include "probes/advice_parts.hpp"
#include "probes/sweep/params.hpp"
#include "probes/sweep/plan.hpp"
#include "probes/sweep/spec/screening.hpp"
#include "run/mps.hpp"

namespace cudaprobe {
namespace {

void add_sweep_findings(Report& report, std::optional<int64_t> device, const std::string& name,
                        std::vector<Finding> findings) {
  const ResultGroup rows{.device = device, .subject = sweep_subject({.name = name})};
  for (Finding& finding : findings) add_about(rows, std::move(finding), report.findings);
}

// Once for all GPUs, and its findings for each.
void describe_sweep(Report& report, std::optional<int64_t> device, const SweptFile& description,
                    const std::vector<Finding>& findings) {
  if (find_swept_file(report, description.name) == nullptr) report.swept_files.push_back(description);
  add_sweep_findings(report, device, description.name, findings);
}

// Keeps this kernel from being prepared on the workers of whatever runs next.
class PreparedWorkers {
 public:
  explicit PreparedWorkers(Supervisor& supervisor) : supervisor_(&supervisor) {}
  PreparedWorkers(const PreparedWorkers&) = delete;
  PreparedWorkers& operator=(const PreparedWorkers&) = delete;
  ~PreparedWorkers() { supervisor_->prepare_workers(nullptr); }

 private:
  Supervisor* supervisor_;
};

std::optional<Finding> suspect_short_runs(const std::vector<const Result*>& results) {
  // An empty kernel reads about half of this.
  constexpr double shortest_seconds = 10e-6;
  const auto ranked = fastest_first(results);
  if (ranked.empty() || median_seconds(*ranked.front()) >= shortest_seconds) return std::nullopt;
  return Finding{"short_kernel", Severity::warning,
                 fmt::format("The fastest run takes {}, much of which any launch costs.",
                             format_seconds(*median_seconds(*ranked.front()))),
                 "If the real problem is larger, sweep a larger --size."};
}

}  // namespace

std::string unused_sweep_name(const Report& report, const std::string& kernel) {
  const auto is_taken = [&](const std::string& name) {
    const auto has_it = [&](const Result& result) { return result.probe == "sweep" && result.name == name; };
    return std::any_of(report.results.begin(), report.results.end(), has_it) ||
           find_swept_file(report, name) != nullptr;
  };
  std::string name = kernel;
  for (int launch = 2; is_taken(name); ++launch) name = fmt::format("{}#{}", kernel, launch);
  return name;
}

void run_spec_sweep(Supervisor& supervisor, const DeviceInfo& device, const SpecSweep& sweep) {
  Report& report = supervisor.report();
  const std::string& name = sweep.description.name;
  describe_sweep(report, device.index, sweep.description, sweep.findings);
  warn_of_mps(device);
  const PreparedWorkers until_it_ends(supervisor);
  std::vector<Case> cases = sweep.cases;
  add_sweep_findings(
      report, device.index, name,
      screen_configurations(supervisor, device, {name, sweep.spec, sweep.relative_tolerance}, sweep.verify, cases));
  run_sweep(supervisor, device, cases);

  std::vector<const Result*> ours;
  for (const Result& result : report.results) {
    if (result.device == device.index && sweep.spec.configurations.contains(result.id)) ours.push_back(&result);
  }
  if (auto warning = suspect_short_runs(ours)) add_sweep_findings(report, device.index, name, {*warning});
}

void report_dry_run(Report& report, std::optional<int64_t> device, const SpecSweep& sweep) {
  SweptFile description = sweep.description;
  description.dry_run = true;
  describe_sweep(report, device, description, sweep.findings);
  for (const Case& one : sweep.cases) {
    Result& result = report.results.emplace_back(one.result);
    result.device = device;
    result.method = {};
  }
}

}  // namespace cudaprobe
