// The run in which other blocks are checked.
#include "program/program_capture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "io/log.hpp"
#include "program/finding_codes.hpp"
#include "run/process.hpp"

namespace cudaprobe {
namespace {

const CheckFailure* failure_that_stopped(const InjectedRun& run) {
  for (const ProcessTrace& trace : run.traces) {
    const auto found = std::ranges::find_if(trace.check_failures, &CheckFailure::stops_program);
    if (found != trace.check_failures.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

// The run that was cut off may have left half-written files in the place of whole ones.
void ProgramRuns::run_after_fatal_trial(const std::string& kernel, const std::string& reason) {
  log::note(fmt::format("running {} again with no trials, so that its files are whole", program_name()));
  const InjectedRun ended = run({});
  const bool ended_alike = !was_stopped_ && shell_status(ended.wait_status) == report_->program->exit_status;
  report_->findings.push_back(
      {finding_code::program_stopped, ended_alike ? Severity::info : Severity::warning,
       fmt::format("A trial of {} ended a run of {} early: {}. A run without trials followed, and {}.", kernel,
                   program_name(), reason, ended_alike ? "went to its end" : describe_exit(ended.wait_status)),
       ended_alike ? std::nullopt
                   : std::optional<std::string>("Its files may be incomplete. Run it again to make them.")});
}

std::vector<CheckOutcome> ProgramRuns::check(std::vector<WantedCheck> checks) {
  constexpr int most_runs = 3;
  constexpr double seconds_for_all = 3;
  std::vector<CheckOutcome> outcomes = read_check_outcomes({}, checks, list_.value());
  for (size_t i = 0; i < checks.size(); ++i) {
    checks[i].launches = outcomes[i].launches;
    checks[i].seconds = seconds_for_all / static_cast<double>(checks.size());
    if (was_stopped_) outcomes[i].obstacle = "the program was stopped, and so was not run again";
    for (CandidateLaunch& candidate : checks[i].candidates) candidate.is_ruled_out = outcomes[i].obstacle.has_value();
  }
  const auto is_open = [](const WantedCheck& one) {
    return !std::ranges::all_of(one.candidates, &CandidateLaunch::is_ruled_out);
  };
  while (runs_ < most_runs && std::ranges::any_of(checks, is_open)) {
    log::note(fmt::format("running {} again, to check faster blocks for {}", program_name(),
                          format_count(std::ranges::count_if(checks, is_open), "kernel")));
    const InjectedRun ended = run({.most_bytes = options_.most_bytes, .checks = checks});
    const CheckFailure* const fatal = failure_that_stopped(ended);
    const auto seen = read_check_outcomes(ended.traces, checks, *list_);
    for (size_t i = 0; i < checks.size(); ++i) {
      if (!is_open(checks[i])) continue;
      outcomes[i].launches = seen[i].launches;
      outcomes[i].obstacle = seen[i].obstacle;
      for (size_t k = 0; k < checks[i].candidates.size(); ++k) {
        if (!checks[i].candidates[k].is_ruled_out) outcomes[i].candidates[k] = seen[i].candidates[k];
        checks[i].candidates[k].is_ruled_out = seen[i].obstacle || outcomes[i].candidates[k].failure;
      }
      const bool ended_alike = !was_stopped_ && shell_status(ended.wait_status) == report_->program->exit_status;
      if (outcomes[i].obstacle || (fatal == nullptr && ended_alike)) continue;
      outcomes[i].obstacle = fatal != nullptr
                                 ? "another trial ended the program before the check was done"
                                 : fmt::format("the program {} during the check", describe_exit(ended.wait_status));
    }
    if (fatal == nullptr) break;
    if (runs_ < most_runs && std::ranges::any_of(checks, is_open)) continue;
    run_after_fatal_trial(shorten_name(kernel_of(checks.at(fatal->check).symbol).name), fatal->reason);
  }
  return outcomes;
}

}  // namespace cudaprobe
