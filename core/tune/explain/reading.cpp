#include "tune/explain/reading.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "counters/counters.hpp"
#include "counters/range_profiler.hpp"
#include "counters/source_lines.hpp"
#include "io/files.hpp"
#include "io/log.hpp"
#include "judge/advice_parts.hpp"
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

struct LinesReply {
  std::string cubin_path;
  std::string symbol;
  std::vector<CountedInstruction> instructions;
  std::map<std::string, ErrorInfo> refusals;  // by what was refused
  CUDAPROBE_FIELDS(cubin_path, symbol, instructions, refusals)
};

// For the user's own kernel.
struct LinesRequest {
  static constexpr std::string_view op = "lines";
  using Reply = LinesReply;
  Result measured;
  CUDAPROBE_FIELDS(measured)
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
    if (std::getenv("X_NO_R")) throw CuptiError({"x", "X"});
    if (!profiler) profiler.emplace(gpu.device(), counter_names());
    require_right_output(run_checked(workload));
    reply.counters = profiler->read(pass_over(gpu, workload));
    require_right_output(workload.verify());
  } catch (const CuptiError& error) {
    reply.refusal = error.info();
  }
  return reply;
}

// A GPU may refuse either method and allow the other.
LinesReply count_instructions(Gpu& gpu, SweepWorkload& workload, double seconds) {
  if (std::getenv("X_RAW")) log::set_verbosity(log::Verbosity::verbose), ::dup2(1, 2);
  LinesReply reply{workload.configuration()->cubin_path, workload.configuration()->symbol};
  require_right_output(run_checked(workload));
  const ProfilerPass pass = pass_over(gpu, workload);
  const auto add = [&](const char* method, const auto& read) {
    try {
      const double start = seconds_now();
      std::vector<CountedInstruction> instructions = read();
      log::debug(fmt::format("{} took {:.3f} s", method, seconds_now() - start));
      require_right_output(workload.verify());
      std::ranges::move(instructions, std::back_inserter(reply.instructions));
    } catch (const CuptiError& error) {
      reply.refusals[method] = error.info();
    }
  };
  for (const char step : std::string(std::getenv("X_ORDER") ? std::getenv("X_ORDER") : "PS")) {
    if (step == 'P') add("PC sampling", [&] { return sample_program_counters(gpu.device(), pass, seconds); });
    if (step == 'S') add("SASS metrics", [&] { return read_sass_metrics(gpu.device(), pass); });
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
               .message = fmt::format("The counters of {} could not be read: {}.", row.id, failure.what()),
               .advice = advice_after(failure),
               .subject = row.id});
    return {.failure = failure.status()};
  }
}

std::optional<SourceProfile> read_lines(Supervisor& supervisor, const DeviceInfo& device, const Result& row,
                                        bool is_just_compiled, const std::optional<ErrorInfo>& known_refusal) {
  const auto warn = [&](const std::string& method, const std::string& reason, Advice advice) {
    warn_once(supervisor.report(), device,
              {finding_code::lines_unavailable, Severity::warning,
               fmt::format("{} gave no figures for source lines: {}.", method, reason), std::move(advice)});
  };
  try {
    const double start = seconds_now();
    const LinesReply reply = ask_profiler(supervisor, device, LinesRequest{row});
    for (const auto& [method, refusal] : reply.refusals) {
      if (!known_refusal || known_refusal->message != refusal.message) warn(method, refusal.message, refusal.advice);
    }
    if (reply.instructions.empty()) return std::nullopt;
    if (std::getenv("X_RAW")) log::debug("X " + compact_json(to_json(reply.instructions)));
    SourceProfile profile =
        profile_source(read_file(reply.cubin_path, INT32_MAX), reply.symbol, reply.instructions, is_just_compiled);
    log::debug(fmt::format("the lines of {} took {:.3f} s", row.id, seconds_now() - start));
    return profile;
  } catch (const CaseFailure& failure) {
    warn("Profiling " + row.id, failure.what(), advice_after(failure));
  } catch (const Error& error) {
    if (error.category() != ErrorCategory::input) throw;
    warn("Profiling " + row.id, error.what(), "Nsight Compute may be able to read its line information.");
  }
  return std::nullopt;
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
  CountersOutcome of_first;
  for (size_t done = 0; done < rows.size(); ++done) {
    supervisor.progress().show(done, rows.size(), "counters of " + rows[done].id);
    const CountersOutcome outcome = read_counters(supervisor, device, rows[done]);
    supervisor.record(rows[done]);
    if (done == 0) of_first = outcome;
    // No other row would fare better.
    if (outcome.refusal || outcome.failure == Status::timed_out) break;
  }
  Result& explained = rows.front();
  explained.explain.emplace();
  if (is_users && !of_first.failure) {
    supervisor.progress().show(0, 1, "source lines of " + explained.id);
    explained.explain->source_profile = read_lines(supervisor, device, explained, is_just_compiled, of_first.refusal);
  }
  supervisor.record(std::move(explained));
  supervisor.progress().clear();
}

void serve_counters(WorkerServer& server, const std::unique_ptr<Gpu>& gpu, MakeWorkload make_workload) {
  const auto profiler = std::make_shared<std::optional<RangeProfiler>>();
  server.on<CountersRequest>([&gpu, make_workload, profiler](const CountersRequest& request) {
    const auto workload = make_workload(*gpu, request.planned);
    return count_launch(*gpu, *profiler, dynamic_cast<SweepWorkload&>(*workload));
  });
  server.on<LinesRequest>([&gpu, make_workload](const LinesRequest& request) {
    const auto workload = make_workload(*gpu, request.measured);
    return count_instructions(*gpu, dynamic_cast<SweepWorkload&>(*workload), seconds_of(request.measured));
  });
}

}  // namespace cudaprobe
