#include "tune/search/later_launches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "judge/advice_parts.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/search/capture_plan.hpp"
#include "tune/search/nomination.hpp"

namespace cudaprobe {
namespace {

std::vector<Result> other_timed_rows(const Report& report, const DeviceInfo& device, const SweepPlan& sweep) {
  std::vector<Result> rows;
  std::ranges::copy_if(report.results, std::back_inserter(rows), [&](const Result& row) {
    return row.device == device.index && row.name == sweep.description.name && is_measured(row) && !row.original;
  });
  return rows;
}

}  // namespace

int64_t check_later_launches(Supervisor& supervisor, const DeviceInfo& device, const FilePlan& first,
                             const Capture& capture, const std::string& shown, const FileSweepOptions& options) {
  const SweepPlan& sweep = first.sweeps.front();
  const WantedCheck rule{.captured = capture.geometry, .has_one_shape = gives_launch_formulas(options)};
  const FileSweepOptions as_captured{.cooperative = options.cooperative};
  int64_t checked = 1;
  for (const Capture& later : capture.later_launches) {
    std::vector<Result> rows = other_timed_rows(supervisor.report(), device, sweep);
    if (rows.empty() || !rule.applies_to(later.geometry)) continue;
    const std::string name = fmt::format("{} at launch {}", sweep.description.name, later.launch);
    const SweptSources sources{.file = captured_code(later, shown), .capture = later};
    FilePlan plan =
        plan_capture_sweep(sources, as_captured, device, [&](const std::string&) { return std::string(name); });
    SweepPlan& replay = plan.sweeps.front();
    replay.spec.inputs = captured_inputs(later, *first.builds, options);
    for (const Result& row : rows) {
      // Each with its own code, which may be the user's source.
      const auto& launches = sweep.rebuilt && sweep.rebuilt->edit_of(row.id) != nullptr ? sweep.rebuilt->plan().launches
                                                                                        : sweep.spec.configurations;
      LaunchConfiguration& launch = replay.spec.configurations[row.id] = launches.at(row.id);
      if (launch.cluster) launch.cluster = later.cluster;
      launch.geometry =
          rule.geometry_of(as_candidate(sweep, row), later.geometry, later.cluster.value_or(Dim3{1, 1, 1}));
    }
    KernelRunner runner(supervisor, device, {name, replay.spec, options.relative_tolerance});
    Result original{.id = replay.original->id};
    // One that changes nothing can still show a block that does.
    CaptureCheck(runner, *replay.original).reproduce(original);
    if (original.status != Status::ok) continue;
    ++checked;
    for (Result& row : rows) {
      const auto outcome = runner.attempt(row);
      if (outcome && !outcome->mismatch) continue;
      // Edited source that is wrong at the program's own block is wrong.
      const bool counts =
          sweep.original.value().tries_all || runner.launch(row.id).geometry.block == later.geometry.block;
      set_failure(row, counts ? Status::wrong_result : Status::skipped,
                  fmt::format("wrong on launch {} of the program", later.launch));
      supervisor.record(std::move(row));
    }
    if (!options.from || !other_timed_rows(supervisor.report(), device, sweep).empty()) continue;
    add_about(
        {.device = device.index, .subject = sweep_subject({.name = sweep.description.name})},
        Finding{
            finding_code::output_changed, Severity::error,
            fmt::format("No winner. The source gives the program's output on launch {}, but not on launch {}.",
                        capture.launch, later.launch),
            "If the two need different launches, give --block and --grid. If only the rounding differs, raise --rtol."},
        supervisor.report().findings);
  }
  supervisor.progress().clear();
  return checked;
}

}  // namespace cudaprobe
