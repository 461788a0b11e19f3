#include "tune/search/rebuilt_trials.hpp"

#include <algorithm>

#include "tune/params.hpp"
#include "tune/ranking.hpp"

namespace cudaprobe {
namespace {

void record_as_skipped(Supervisor& supervisor, Result row, std::string reason) {
  set_failure(row, Status::skipped, std::move(reason));
  supervisor.record(std::move(row));
}

// It only stands for the source, and is no launch to recommend.
bool accept_own_rebuild(Supervisor& supervisor, const DeviceInfo& device, KernelRunner& runner, RebuiltBlock& rebuilt,
                        const Case& original) {
  Case own = rebuilt.plan().own.value();
  const auto outcome = runner.attempt(own.result);
  if (outcome && outcome->mismatch)
    set_failure(own.result, Status::wrong_result, "differs from the program's output: " + *outcome->mismatch);
  supervisor.run(device, {{original, own}});
  const auto timed = results_for({original, own}, supervisor.report().results, device);
  if (timed.size() < 2) return false;
  const bool is_right = rebuilt.accept_own(*timed.back(), *timed.front());
  record_as_skipped(
      supervisor, *timed.back(),
      is_right ? "the program's own value, rebuilt to check the source" : "not the source that was built");
  return is_right;
}

}  // namespace

void try_rebuilds(Supervisor& supervisor, const DeviceInfo& device, KernelRunner& runner, CaptureCheck& check,
                  RebuiltBlock& rebuilt, std::vector<Case>& cases) {
  supervisor.progress().clear();
  RebuiltCases planned = rebuilt.plan();
  if (planned.cases.empty()) return;
  runner.add_launches(planned.launches);
  const Case& original = *std::ranges::find_if(cases, [](const Case& one) { return one.result.original.has_value(); });
  if (planned.own && !accept_own_rebuild(supervisor, device, runner, rebuilt, original)) return;
  check.try_each(planned.cases);
  time_each(supervisor, device, planned.cases);
  // A block that the user named has not failed if its rebuild is right.
  const auto right = fastest_first(results_for(planned.cases, supervisor.report().results, device));
  for (const Result* row : results_for(cases, supervisor.report().results, device)) {
    const auto has_its_block = [&](const Result* one) { return sweep_params(*one).block == sweep_params(*row).block; };
    if (is_failure(row->status) && std::ranges::any_of(right, has_its_block))
      record_as_skipped(supervisor, *row, "right only when rebuilt");
  }
  cases.insert(cases.end(), planned.cases.begin(), planned.cases.end());
}

std::vector<Finding> rule_out_unproven_edits(Supervisor& supervisor, const std::vector<const Result*>& rows,
                                             const CaptureCheck& check, const RebuiltBlock& rebuilt,
                                             ProgramKernel* kernel) {
  const auto ranked = fastest_first(rows);
  const auto faster = faster_than_original(ranked);
  const Result* const original = original_among(ranked);
  if (original == nullptr) return {};
  const bool seems_fixed = faster.empty() && check.seems_fixed_to_block();
  std::vector<Finding> findings = rebuilt.findings(rows, seems_fixed);
  if (kernel != nullptr) {
    kernel->may_need_rebuild = seems_fixed && rebuilt.is_unsettled();
    if (!faster.empty() && rebuilt.doubt_about(*faster.front(), *original))
      kernel->unproven = configuration_label(*faster.front());
  }
  for (const Result* row : ranked) {
    if (const auto doubt = rebuilt.doubt_about(*row, *original))
      record_as_skipped(supervisor, *row, "unproven, since " + *doubt);
  }
  return findings;
}

}  // namespace cudaprobe
