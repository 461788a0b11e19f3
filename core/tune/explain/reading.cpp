#include "tune/explain/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "counters/causes.hpp"
#include "counters/range_profiler.hpp"
#include "counters/source_lines.hpp"
#include "io/files.hpp"
#include "io/log.hpp"
#include "judge/advice_parts.hpp"
#include "model/labels.hpp"
#include "run/clock.hpp"
#include "run/sampler.hpp"
#include "tune/explain/findings.hpp"
#include "tune/finding_codes.hpp"
#include "tune/ranking.hpp"
#include "tune/workload.hpp"

namespace cudaprobe {
namespace {

struct CountersReply {
  RawCounters counters;
  std::map<std::string, double> metrics;  // what the workload knows of its launch
  std::optional<ErrorInfo> refusal;
  CUDAPROBE_FIELDS(counters, metrics, refusal)
};

struct CountersRequest {
  static constexpr std::string_view op = "counters";
  using Reply = CountersReply;
  Result planned;
  CUDAPROBE_FIELDS(planned)
};

struct InstructionsReply {
  std::string cubin_path;
  std::string symbol;
  std::vector<CountedInstruction> instructions;
  std::optional<ErrorInfo> refusal;
  CUDAPROBE_FIELDS(cubin_path, symbol, instructions, refusal)
};

// For the user's own kernel.
struct InstructionsRequest {
  static constexpr std::string_view op = "instructions";
  using Reply = InstructionsReply;
  Result measured;
  bool samples = false;  // PC sampling, or else SASS metrics
  CUDAPROBE_FIELDS(measured, samples)
};

void require_right_output(const Check& check) {
  if (check.verified == false) throw Refusal(Status::wrong_result, "its output was wrong this time: " + check.reason);
}

// Each pass starts as a timed sample does, from restored inputs and the same state of L2.
ProfilerPass pass_over(Gpu& gpu, SweepWorkload& workload) {
  const auto waiting = [&gpu](auto step) {
    return [&gpu, step] {
      step();
      gpu.synchronize();
    };
  };
  ProfilerPass pass{.restore = waiting([&] { workload.reset(); }), .launch = waiting([&] { workload.run(); })};
  if (workload.flushes()) pass.flush_l2 = waiting([&] { gpu.flush_l2(); });
  return pass;
}

CountersReply count_launch(Gpu& gpu, std::optional<RangeProfiler>& profiler, SweepWorkload& workload) {
  CountersReply reply;
  if (const auto bytes = workload.buffer_bytes()) reply.metrics[buffer_bytes_metric] = *bytes;
  if (const auto threads = workload.threads_per_block()) reply.metrics[threads_per_block_metric] = *threads;
  try {
    if (!profiler) profiler.emplace(gpu.device(), counter_names());
    require_right_output(run_checked(workload));
    reply.counters = profiler->read(pass_over(gpu, workload));
    require_right_output(workload.verify());
  } catch (const CuptiError& error) {
    reply.refusal = error.info();
  }
  return reply;
}

InstructionsReply count_instructions(Gpu& gpu, SweepWorkload& workload, const InstructionsRequest& request) {
  InstructionsReply reply{workload.configuration()->cubin_path, workload.configuration()->symbol};
  try {
    require_right_output(run_checked(workload));
    const ProfilerPass pass = pass_over(gpu, workload);
    reply.instructions = request.samples ? sample_program_counters(gpu.device(), pass, seconds_of(request.measured))
                                         : read_sass_metrics(gpu.device(), pass);
    require_right_output(workload.verify());
  } catch (const CuptiError& error) {
    reply.refusal = error.info();
  }
  return reply;
}

void warn_once(Report& report, const DeviceInfo& device, Finding warning) {
  warning.device = device.index;
  const auto is_same = [&](const Finding& one) {
    return one.device == warning.device && one.message == warning.message;
  };
  if (std::ranges::none_of(report.findings, is_same)) report.findings.push_back(std::move(warning));
}

Advice advice_after(const CaseFailure& failure) {
  switch (failure.status()) {
    case Status::timed_out:
      return "Profiling takes many times as long as one launch. Raise --timeout, or use a smaller problem.";
    case Status::wrong_result:
    case Status::crashed:
      return "A kernel that fails only under a profiler may have a race: try compute-sanitizer.";
    default:
      return "Nsight Compute may be able to profile it.";
  }
}

template <class Request>
typename Request::Reply ask_profiler(Supervisor& supervisor, const DeviceInfo& device, const Request& request) {
  const double seconds = supervisor.startup_timeout_seconds() + supervisor.case_timeout_seconds();
  return supervisor.worker_on(device).ask(request, seconds);
}

// How the reading of one row's counters ended.
struct CountersOutcome {
  std::optional<ErrorInfo> refusal;
  std::optional<Status> failure;
};

CountersOutcome read_counters(Supervisor& supervisor, const DeviceInfo& device, Result& row) {
  try {
    const CountersReply reply = ask_profiler(supervisor, device, CountersRequest{row});
    row.metrics.insert(reply.metrics.begin(), reply.metrics.end());
    if (reply.refusal) {
      warn_once(supervisor.report(), device,
                {finding_code::counters_unavailable, Severity::warning,
                 fmt::format("There are no hardware counters to explain the sweep with: {}.", reply.refusal->message),
                 reply.refusal->advice});
      return {reply.refusal};
    }
    log::debug(fmt::format("counters of {}: {}", row.id, compact_json(to_json(reply.counters))));
    add_counter_metrics(row, reply.counters, device);
    if (!has_counters(row)) throw Refusal(Status::failed, "the profiler gave no duration");
    return {};
  } catch (const CaseFailure& failure) {
    warn_once(supervisor.report(), device,
              {.code = finding_code::counters_unavailable,
               .severity = Severity::warning,
               .message = fmt::format("The counters of {} could not be read: {}.", result_label(row), failure.what()),
               .advice = advice_after(failure),
               .subject = row.id});
    return {.failure = failure.status()};
  }
}

// Gathers one row's source lines. A GPU may refuse either method and allow the other.
class LineReader {
 public:
  LineReader(Supervisor& supervisor, const DeviceInfo& device) : supervisor_(&supervisor), device_(&device) {}

  void sample(const Result& row) { read("PC sampling", {row, true}); }
  void count(const Result& row) { read("SASS metrics", {row, false}); }

  // Warns of what is missing, unless the counters were refused for the same reason.
  std::optional<SourceProfile> finish(bool is_just_compiled, const std::optional<ErrorInfo>& of_counters) {
    std::optional<SourceProfile> profile;
    try {
      if (!all_.instructions.empty())
        profile =
            profile_source(read_file(all_.cubin_path, INT32_MAX), all_.symbol, all_.instructions, is_just_compiled);
    } catch (const Error& error) {
      if (error.category() != ErrorCategory::input) throw;
      problems_["The line table"] = error.info();
    }
    for (const auto& [method, problem] : problems_) {
      if (of_counters && of_counters->message == problem.message) continue;
      warn_once(supervisor_->report(), *device_,
                {finding_code::lines_unavailable, Severity::warning,
                 fmt::format("{} gave no figures for source lines: {}.", method, problem.message), problem.advice});
    }
    return profile;
  }

 private:
  void read(const char* method, const InstructionsRequest& request) {
    try {
      const double start = seconds_now();
      InstructionsReply reply = ask_profiler(*supervisor_, *device_, request);
      log::debug(fmt::format("{} of {} took {:.3f} s", method, request.measured.id, seconds_now() - start));
      if (reply.refusal) problems_[method] = *reply.refusal;
      std::ranges::move(all_.instructions, std::back_inserter(reply.instructions));
      all_ = std::move(reply);
    } catch (const CaseFailure& failure) {
      problems_[method] = {.message = failure.what(), .advice = advice_after(failure)};
    }
  }

  Supervisor* supervisor_;
  const DeviceInfo* device_;
  InstructionsReply all_;
  std::map<std::string, ErrorInfo> problems_;
};

// The patched kernel takes some 50 times as long, so a long one runs only if a cause's line is to be found.
bool is_worth_patching(const Result& row, const DeviceInfo& device) {
  constexpr double longest_seconds = 0.01;
  const auto profile = profile_of(row, device);
  if (!profile || profile->seconds <= longest_seconds) return true;
  return std::ranges::any_of(find_causes(*profile, find_limiter(*profile)), [](const SlowdownCause& cause) {
    return cause.on_lines && cause.on_lines != LineCost::time;
  });
}

}  // namespace

void read_sweep_counters(Supervisor& supervisor, const DeviceInfo& device, Explain explain,
                         const std::vector<Case>& cases, const std::vector<Case>& against) {
  if (explain == Explain::no_row) return;
  const Report& report = supervisor.report();
  const auto ours = fastest_first(results_for(cases, report.results, device));
  const auto references = fastest_first(results_for(against, report.results, device));
  if (ours.empty()) return;
  const auto [in_full, compared] = choose_explained_rows(report, {.results = ours}, references);
  const SweptFile* const file = find_swept_file(report, in_full->name);
  const bool is_users = file != nullptr;
  const bool is_just_compiled =
      is_users && file->compiler && !file->path.ends_with(".ptx") && original_among(ours) == nullptr;
  std::vector<Result> rows{*in_full};
  for (const auto* list : {&ours, &references}) {
    for (const Result* row : *list) {
      if (row != in_full && (explain == Explain::every_row || row == compared)) rows.push_back(*row);
    }
  }
  rows.front().explain.emplace();
  LineReader lines(supervisor, device);
  supervisor.progress().show(0, rows.size(), "Reading counters: " + result_label(rows.front()));
  if (is_users) lines.sample(rows.front());
  CountersOutcome of_first;
  for (size_t done = 0; done < rows.size(); ++done) {
    supervisor.progress().show(done, rows.size(), "Reading counters: " + result_label(rows[done]));
    const CountersOutcome outcome = read_counters(supervisor, device, rows[done]);
    supervisor.record(rows[done]);
    if (done == 0) of_first = outcome;
    // No other row would fare better.
    if (outcome.refusal || outcome.failure == Status::timed_out) break;
  }
  if (is_users) {
    if (!of_first.failure && is_worth_patching(rows.front(), device)) lines.count(rows.front());
    rows.front().explain->source_profile = lines.finish(is_just_compiled, of_first.refusal);
    supervisor.record(rows.front());
    // Its CUPTI would give no lines for a further kernel.
    supervisor.release_gpu();
  }
  supervisor.progress().clear();
}

void serve_counters(WorkerServer& server, const std::unique_ptr<Gpu>& gpu, MakeWorkload make_workload) {
  const auto profiler = std::make_shared<std::optional<RangeProfiler>>();
  server.on<CountersRequest>([&gpu, make_workload, profiler](const CountersRequest& request) {
    const auto workload = make_workload(*gpu, request.planned);
    return count_launch(*gpu, *profiler, dynamic_cast<SweepWorkload&>(*workload));
  });
  server.on<InstructionsRequest>([&gpu, make_workload](const InstructionsRequest& request) {
    const auto workload = make_workload(*gpu, request.measured);
    return count_instructions(*gpu, dynamic_cast<SweepWorkload&>(*workload), request);
  });
}

}  // namespace cudaprobe
