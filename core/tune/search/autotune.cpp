#include "tune/search/autotune.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/advice_parts.hpp"
#include "run/process.hpp"
#include "tune/explain/reading.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/verify/bounds_check.hpp"
#include "tune/verify/validation.hpp"

namespace cudaprobe {
namespace {

void add_sweep_findings(Report& report, std::optional<int64_t> device, const SweepPlan& sweep,
                        std::vector<Finding> findings) {
  const ResultGroup rows{.device = device, .subject = sweep_subject({.name = sweep.description.name})};
  for (Finding& finding : findings) {
    finding.message.insert(0, sweep.finding_prefix);
    // A program has several kernels, and only advice stands beside their tables.
    if (sweep.original && finding.severity != Severity::info)
      finding.message.insert(0, "In " + sweep.description.name + ": ");
    add_about(rows, std::move(finding), report.findings);
  }
}

// Once for all GPUs and sizes, and its findings for each.
void describe_sweep(Report& report, std::optional<int64_t> device, const SweepPlan& sweep, bool dry_run) {
  if (find_swept_file(report, sweep.description.name) == nullptr) {
    report.swept_files.emplace_back(sweep.description).dry_run = dry_run;
  }
  add_sweep_findings(report, device, sweep, sweep.findings);
}

std::optional<Finding> warn_of_short_runs(const std::vector<const Result*>& results, bool is_captured) {
  // An empty kernel reads about half of this.
  constexpr double shortest_seconds = 10e-6;
  const auto ranked = fastest_first(results);
  if (ranked.empty() || median_seconds(*ranked.front()) >= shortest_seconds) return std::nullopt;
  return Finding{finding_code::short_kernel, Severity::warning,
                 fmt::format("The fastest run takes {}, much of which any launch costs.",
                             format_seconds(*median_seconds(*ranked.front()))),
                 is_captured ? "Fewer, larger launches would gain more than any block."
                             : "If the real problem is larger, sweep a larger --size."};
}

bool any_ok(const std::vector<Case>& cases) {
  return std::ranges::any_of(cases, [](const Case& one) { return one.result.status == Status::ok; });
}

class Autotuner {
 public:
  Autotuner(Supervisor& supervisor, const DeviceInfo& device, const SweepPlan& sweep)
      : supervisor_(&supervisor),
        device_(&device),
        sweep_(&sweep),
        cases_(sweep.cases),
        against_(sweep.against),
        runner_(supervisor, device, {sweep.description.name, sweep.spec, sweep.relative_tolerance}) {
    if (sweep.original) capture_check_.emplace(runner_, *sweep.original);
  }

  void run() {
    if (capture_check_ ? !replay_original() : !against_.empty() && !validate_reference()) return record_untimed();
    const ValidationResult validated = validate_configurations(
        runner_, cases_, sweep_->inference, sweep_->verify ? VerifyMode::usual : VerifyMode::unchecked);
    add(validated.findings);
    if (capture_check_) capture_check_->skip_unsuitable_blocks(cases_);
    if (!validated.allows_winner()) return record_untimed();

    time_each(*supervisor_, *device_, against_);
    time_each(*supervisor_, *device_, cases_);
    // A further block would not meet the impulses that these have.
    if (sweep_->look_further && runner_.reference() && !validated.has_reduction) look_further();
    time_leaders();
    if (capture_check_ && !original_passed_timing()) return record_untimed();
    if (capture_check_ && has_faster_launch()) bounded_axes_ = capture_check_->find_bounded_axes();
    if (capture_check_ && against_.empty()) rule_out_shared_overruns();
    read_sweep_counters(*supervisor_, *device_, sweep_->explain, cases_, against_);
    const auto results = results_of(cases_);
    if (auto warning = warn_of_short_runs(results, capture_check_.has_value())) add({*warning});
    if (!against_.empty() && fastest_first(results).empty()) return explain_changed_output(results);
    if (capture_check_) add({capture_check_->summarise(results)});
  }

  ReplayFacts replay_facts() const { return {runner_.exposed_buffers(), bounded_axes_}; }

 private:
  void add(std::vector<Finding> findings) const {
    add_sweep_findings(supervisor_->report(), device_->index, *sweep_, std::move(findings));
  }

  std::string against_name() const { return sweep_params(against_.front().result).against.value(); }

  std::vector<const Result*> results_of(const std::vector<Case>& cases) const {
    return results_for(cases, supervisor_->report().results, *device_);
  }

  bool has_faster_launch() const {
    return !against_.empty() || !faster_than_original(fastest_first(results_of(cases_))).empty();
  }

  Case& original_case() {
    std::vector<Case>& cases = against_.empty() ? cases_ : against_;
    return *std::ranges::find(cases, sweep_->original->id, [](const Case& one) { return one.result.id; });
  }

  bool replay_original() {
    const auto failure = capture_check_->reproduce(original_case().result);
    if (!failure) {
      capture_check_->try_outwards(cases_);
      return true;
    }
    add({*failure});
    drop_all_but_original();
    return false;
  }

  void rule_out_shared_overruns() {
    const auto ranked = fastest_first(results_of(cases_));
    const OriginalLaunch& original = *sweep_->original;
    std::vector<Result> suspects;
    std::vector<std::string> ids;
    for (const Result* row : faster_than_original(ranked)) {
      if (!may_overrun_shared(runner_.launch(row->id).geometry, runner_.launch(original.id).geometry,
                              original.static_shared_bytes))
        continue;
      suspects.push_back(*row);
      ids.push_back(row->id);
    }
    if (ids.empty()) return;
    const double own_seconds = seconds_of(*original_among(ranked));
    runner_.show_progress(0, 1, "bounds");
    supervisor_->release_gpu();
    const auto failures =
        check_bounds(*device_, {sweep_->description.name, sweep_->spec}, original.worker_variables, original.id, ids);
    for (Result& row : suspects) {
      const auto failed = failures.find(row.id);
      if (failed == failures.end()) continue;
      const auto& [is_out_of_bounds, reason] = failed->second;
      if (&row == &suspects.front()) add_bounds_failure(row, own_seconds / seconds_of(row), failed->second);
      set_failure(row, is_out_of_bounds && original.tries_all ? Status::wrong_result : Status::skipped,
                  is_out_of_bounds ? reason : "unproven, since " + reason);
      supervisor_->record(std::move(row));
    }
  }

  void add_bounds_failure(const Result& row, double speedup, const BoundsFailure& failure) const {
    const std::string label = configuration_label(row);
    const int64_t static_bytes = sweep_->original->static_shared_bytes;
    const std::string lead = fmt::format("Block {} is {} as fast, but", label, times(speedup));
    if (failure.is_out_of_bounds) {
      return add(
          {{finding_code::shared_overrun, Severity::info, fmt::format("{} not recommended: {}.", lead, failure.reason),
            static_bytes > 0
                ? fmt::format("Its shared array must grow with the block. The kernel declares {} bytes.", static_bytes)
                : "Its dynamic shared memory must grow with the block. Give the formula with --shared."}});
    }
    add({{finding_code::unproven_block, Severity::info,
          fmt::format("{} unproven, so it is not recommended: {}.", lead, failure.reason),
          "It may write past a shared array. With compute-sanitizer on PATH, that is checked."}});
    if (!supervisor_->report().program) return;
    for (ProgramKernel& kernel : supervisor_->report().program->kernels) {
      if (kernel.sweep == row.name) kernel.unproven = label;
    }
  }

  void drop_all_but_original() {
    std::erase_if(cases_, [&](const Case& one) { return one.result.id != sweep_->original->id; });
  }

  // A launch that gives the program's output only at times is no ground for a winner either.
  bool original_passed_timing() {
    Case& original = original_case();
    const auto timed = results_of({original});
    if (timed.empty() || timed.front()->status == Status::ok) return true;
    original.result = *timed.front();
    add({capture_check_->not_reproduced(original.result)});
    return false;
  }

  bool validate_reference() {
    ValidationResult validated =
        validate_configurations(runner_, against_, sweep_->against_inference,
                                sweep_->verify ? VerifyMode::as_reference : VerifyMode::unchecked);
    const auto has_file = [](const BufferInput& buffer) { return buffer.expected.has_value(); };
    const bool needs_output = sweep_->verify && std::ranges::none_of(sweep_->spec.inputs.buffers, has_file);
    if (validated.allows_winner() && (!any_ok(against_) || (needs_output && !runner_.reference()))) {
      validated.findings.push_back({finding_code::no_output, Severity::error,
                                    "No winner. No launch gave an output to compare with.",
                                    "If its launch differs, give --block and --grid."});
    }
    std::erase_if(validated.findings, [](const Finding& finding) { return finding.severity == Severity::info; });
    for (Finding& finding : validated.findings) {
      finding.message = fmt::format("In {}: {}", against_name(), finding.message);
      const std::string advice = replace_all(finding.advice.value_or(""), "--grid", "--against-grid");
      finding.advice = replace_all(advice, "--block ", "--against-block ");
    }
    add(validated.findings);
    runner_.set_reference(runner_.reference(), "differs from " + against_name());
    return validated.allows_winner();
  }

  // Times would only tempt: the launch that does the least work is the fastest.
  void record_untimed() {
    for (const auto* cases : {&against_, &cases_}) {
      for (const Case& one : *cases) {
        Result result = one.result;
        result.device = device_->index;
        result.method = {};
        if (result.sweep) result.sweep->launch.reset();
        supervisor_->record(std::move(result));
      }
    }
    supervisor_->progress().clear();
  }

  void look_further() {
    constexpr int most_rounds = 8;
    for (int round = 0; round < most_rounds; ++round) {
      FurtherCases further = sweep_->look_further(results_of(cases_));
      if (further.cases.empty()) return;
      runner_.add_launches(further.configurations);
      for (Case& one : further.cases) {
        const auto outcome = runner_.attempt(one.result);
        one.result.trial = outcome ? outcome->facts : TrialFacts{};
        one.result.trial->explored = true;
      }
      time_each(*supervisor_, *device_, further.cases);
      cases_.insert(cases_.end(), further.cases.begin(), further.cases.end());
    }
  }

  // Both versions' leaders take turns, so that drift cannot decide between them either.
  void time_leaders() {
    const std::vector<Result>& results = supervisor_->report().results;
    CaseGroup leaders = choose_leaders(cases_, results, *device_, 1);
    if (leaders.empty()) return;
    // The gain is measured against the program's launch, so that takes its turns however slow it is.
    const auto is_original = [](const Case& one) { return one.result.original.has_value(); };
    if (capture_check_ && against_.empty() && std::ranges::none_of(leaders, is_original)) {
      if (!fastest_first(results_of({original_case()})).empty()) leaders.push_back(original_case());
    }
    const CaseGroup references = choose_leaders(against_, results, *device_, 1);
    leaders.insert(leaders.end(), references.begin(), references.end());
    if (!references.empty()) {
      // Enough samples for an interval, however slow the kernels are.
      constexpr double fewest_samples = 10;
      const double seconds = std::max(seconds_of(*fastest_first(results_of(against_)).front()),
                                      seconds_of(*fastest_first(results_of(cases_)).front()));
      leaders.front().budget = {.min_seconds = 0.05, .max_seconds = std::max(0.1, fewest_samples * seconds)};
    }
    if (leaders.size() > 1) supervisor_->run(*device_, {leaders});
  }

  void explain_changed_output(const std::vector<const Result*>& results) const {
    const auto wrong = std::ranges::find(results, Status::wrong_result, &Result::status);
    if (wrong == results.end()) return;
    add({{finding_code::output_changed, Severity::error,
          fmt::format("No winner. The output changed: no launch gives that of {}.", against_name()),
          fmt::format("If the two need different launches, give {}. If only the rounding differs, raise --rtol.",
                      capture_check_ ? "--block and --grid" : "--against-block and --against-grid")}});
  }

  Supervisor* supervisor_;
  const DeviceInfo* device_;
  const SweepPlan* sweep_;
  std::vector<Case> cases_;
  std::vector<Case> against_;
  KernelRunner runner_;
  std::optional<CaptureCheck> capture_check_;
  std::vector<int64_t> bounded_axes_;
};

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

ReplayFacts autotune(Supervisor& supervisor, const DeviceInfo& device, const SweepPlan& sweep) {
  describe_sweep(supervisor.report(), device.index, sweep, false);
  warn_of_mps(device);
  Autotuner tuner(supervisor, device, sweep);
  tuner.run();
  return tuner.replay_facts();
}

bool lacks_winner(const Report& report) {
  return std::ranges::any_of(report.swept_files, [&](const SweptFile& file) {
    return std::ranges::any_of(report.findings, [&](const Finding& finding) {
      return finding.severity == Severity::error && finding.subject == sweep_subject({.name = file.name});
    });
  });
}

void report_dry_run(Report& report, std::optional<int64_t> device, const SweepPlan& sweep) {
  describe_sweep(report, device, sweep, true);
  if (sweep.inference.likely_cause) add_sweep_findings(report, device, sweep, {*sweep.inference.likely_cause});
  for (const auto* cases : {&sweep.against, &sweep.cases}) {
    for (const Case& one : *cases) {
      Result& result = report.results.emplace_back(one.result);
      result.device = device;
      result.method = {};
    }
  }
}

}  // namespace cudaprobe
