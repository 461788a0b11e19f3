#include "judge/live_run.hpp"

#include <fmt/format.h>

#include "io/log.hpp"
#include "judge/conclusions.hpp"
#include "model/format.hpp"

namespace cudaprobe {
namespace {

// One measurement on one GPU, and the positions in the report of the results that it gave.
struct Turn {
  const Measurement* measurement;
  const DeviceInfo* device;
  size_t first;
  size_t end;
};

std::vector<Turn> measure_once(const LiveRun& run, Report& report) {
  Supervisor supervisor(report, run.timeout_seconds, run.open_channel);
  supervisor.select(run.devices);
  std::vector<Turn> turns;
  std::optional<Error> first_error;
  for (const DeviceInfo& device : report.devices) {
    try {
      for (const Measurement& measurement : run.measurements) {
        const size_t first = report.results.size();
        measurement(supervisor, device);
        turns.push_back({&measurement, &device, first, report.results.size()});
      }
    } catch (const Error& error) {
      // One bad GPU does not keep the others from their turn.
      const bool ends_all = error.category() == ErrorCategory::interrupt || error.category() == ErrorCategory::input;
      if (report.devices.size() == 1 || ends_all) throw;
      supervisor.release_gpu();
      report.findings.emplace_back(finding_from(error.info())).device = device.index;
      if (!first_error) first_error = error;
    }
  }
  if (first_error) throw Error(*first_error);
  return turns;
}

std::vector<Result> measure_again(const LiveRun& run, const std::vector<Turn>& turns,
                                  const std::vector<size_t>& positions, Report& report) {
  log::note(fmt::format("measuring {} again in a fresh worker", format_count(positions.size(), "suspect case")));
  Report scratch{.environment = report.environment, .devices = report.devices};
  Supervisor supervisor(scratch, run.timeout_seconds, run.open_channel);
  for (const Turn& turn : turns) {
    std::set<std::string> ids;
    for (const size_t position : positions) {
      if (position >= turn.first && position < turn.end) ids.insert(report.results[position].id);
    }
    if (ids.empty()) continue;
    supervisor.run_only(std::move(ids));
    (*turn.measurement)(supervisor, *turn.device);
  }
  // The rest repeats what the first attempt found.
  for (Finding& finding : scratch.findings) {
    if (finding.code == worker_lost_code) report.findings.push_back(std::move(finding));
  }
  return std::move(scratch.results);
}

}  // namespace

void run_live(const LiveRun& run, const Criteria& criteria, Report& report) {
  try {
    const std::vector<Turn> turns = measure_once(run, report);
    const auto remeasure = [&](const std::vector<size_t>& at) { return measure_again(run, turns, at, report); };
    if (run.gate != nullptr) report.comparison = compare_live_run(*run.gate, report, remeasure, criteria);
  } catch (const Error&) {
    draw_conclusions(report, criteria);
    throw;
  }
  draw_conclusions(report, criteria);
}

}  // namespace cudaprobe
