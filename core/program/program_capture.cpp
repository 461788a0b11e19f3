#include "program/program_capture.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "binary/symbols.hpp"
#include "io/log.hpp"
#include "program/finding_codes.hpp"
#include "run/process.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

namespace {

constexpr int64_t most_later_launches = 3;

// One that was cut off, or that would take the file beyond `most_bytes`, is left out.
void gather_later_launches(Capture& capture, int64_t most_bytes) {
  std::vector<Capture> launches;
  for (int64_t slot = 0; slot < most_later_launches; ++slot) {
    const std::string path = fmt::format("{}.{}", capture.path, slot);
    if (is_capture_file(path)) launches.push_back(open_capture(path));
  }
  std::ranges::sort(launches, std::greater(), &Capture::launch);
  for (Capture& later : launches) {
    const std::string path = later.path;
    const uintmax_t bytes = std::filesystem::file_size(path);
    const bool fits = std::cmp_less_equal(std::filesystem::file_size(capture.path) + bytes, most_bytes) &&
                      2 * bytes < std::filesystem::space(path).available;
    if (fits) add_later_launch(capture, std::move(later));
    std::filesystem::remove(path);
  }
}

}  // namespace

ProgramRuns::ProgramRuns(CaptureOptions options, Purpose purpose, Report& report)
    : options_(std::move(options)),
      purpose_(purpose),
      report_(&report),
      injector_(options_.command, purpose == Purpose::sweep || (purpose == Purpose::save && !options_.pattern)) {}

ProgramKernel& ProgramRuns::kernel_of(const std::string& symbol) const {
  return *std::ranges::find(report_->program->kernels, symbol, &ProgramKernel::symbol);
}

InjectedRun ProgramRuns::run(const InjectionConfig& config) {
  throw_if_interrupted();
  InjectedRun ended = injector_.run(config);
  // Processes may save at the same time, so only the longest stop is certain to have held the run up.
  int64_t saving = 0;
  for (const ProcessTrace& trace : ended.traces) saving = std::max(saving, trace.header.saving_nanoseconds);
  seconds_of_last_run_ = static_cast<double>(ended.ended_at - ended.started_at - saving) * 1e-9;
  ++runs_;
  was_stopped_ =
      interrupt_signal() != 0 || (WIFSIGNALED(ended.wait_status) &&
                                  std::set{SIGINT, SIGTERM, SIGQUIT, SIGKILL}.contains(WTERMSIG(ended.wait_status)));
  // Ctrl-C is how a program that runs for ever is ended.
  if (purpose_ == Purpose::sweep) carry_on_after_interrupt();
  return ended;
}

void ProgramRuns::take_list(KernelList list) {
  ProgramRun program = list_.emplace(std::move(list)).describe();
  program.command = options_.command;
  program.wall_seconds = seconds_of_last_run_;
  if (report_->program) program.exit_status = report_->program->exit_status;
  report_->program = std::move(program);
}

// False if there is no kernel to go on with.
bool ProgramRuns::run_and_list(const InjectionConfig& config) {
  const InjectedRun ended = run(config);
  take_list(KernelList(ended.traces));
  report_->program->exit_status = shell_status(ended.wait_status);
  note_attempts(ended);
  if (report_->program->kernels.empty()) {
    explain_empty_list(ended);
    return false;
  }
  note_failures(ended, "");
  if (auto gap = list_->find_gap()) report_->findings.push_back(std::move(*gap));
  if (options_.pattern && matching_kernels().empty()) {
    throw usage_error(fmt::format("--kernel: {} launched no kernel like '{}'", program_name(), *options_.pattern),
                      "Give a part of one of the listed names. It may have * and ? in it.");
  }
  return true;
}

// Those that the pattern names in full, or else all that it matches.
std::vector<std::string> ProgramRuns::matching_kernels() const {
  std::map<NameMatch, std::vector<std::string>> symbols;
  for (const ProgramKernel& kernel : report_->program->kernels) {
    symbols[match_kernel(options_.pattern.value(), kernel.symbol)].push_back(kernel.symbol);
  }
  return symbols.contains(NameMatch::whole) ? symbols[NameMatch::whole] : symbols[NameMatch::part];
}

// Those that may be captured without being named, the costliest first.
std::vector<std::string> ProgramRuns::own_kernels() const {
  std::vector<std::string> symbols;
  for (const ProgramKernel& kernel : report_->program->kernels) {
    // NCCL's cannot end without their peers.
    const bool is_left = purpose_ == Purpose::sweep ? kernel.library.has_value() : kernel.name.starts_with("nccl");
    if (!is_left) symbols.push_back(kernel.symbol);
  }
  return symbols;
}

std::vector<std::string> ProgramRuns::costliest_kernels(size_t most) const {
  // No block makes such a kernel matter.
  constexpr double least_share = 0.02;
  std::vector<std::string> symbols;
  for (const std::string& symbol : own_kernels()) {
    if (symbols.size() == most || (kernel_of(symbol).share < least_share && !symbols.empty())) break;
    symbols.push_back(symbol);
  }
  return symbols;
}

void ProgramRuns::note_library_kernels() const {
  std::set<std::string> libraries;
  double share = 0;
  for (const ProgramKernel& kernel : report_->program->kernels) {
    if (kernel.library) libraries.insert(*kernel.library);
    if (kernel.library) share += kernel.share;
  }
  if (libraries.empty()) return;
  report_->findings.push_back(
      {finding_code::library_kernels, Severity::info,
       fmt::format("The kernels of {} take {} of the listed time. They were not swept, since the program cannot choose "
                   "their blocks.",
                   join_words({libraries.begin(), libraries.end()}), format_percent(share)),
       "--kernel sweeps one all the same. 'cudaprobe profile' shows what else would save time."});
}

InjectedRun ProgramRuns::run_to_capture(const InjectionConfig& config) {
  InjectedRun ended = run(config);
  note_attempts(ended);
  if (shell_status(ended.wait_status) != report_->program->exit_status) note_failures(ended, "In its second run, ");
  return ended;
}

std::vector<std::string> ProgramRuns::run_again_for_costliest(InjectionConfig config, size_t most) {
  std::vector<std::string> wanted = costliest_kernels(most);
  if (was_stopped_ && !wanted.empty()) {
    report_->findings.push_back({finding_code::not_captured, Severity::error,
                                 fmt::format("{} was stopped, so it was not run again.", program_name()),
                                 "Name a kernel with --kernel, which captures it in the first run."});
    return {};
  }
  // A first run may tune or compile with kernels that later runs skip. The next costliest then take their place.
  constexpr size_t most_spares = 6;
  size_t spares = 0;
  for (const std::string& symbol : own_kernels()) {
    auto launch = list_->typical_launch(symbol);
    if (!launch) continue;
    if (options_.launch) launch = WantedLaunch{symbol, {}, *options_.launch};
    if (std::ranges::count(wanted, symbol) == 0) {
      std::ranges::copy_if(wanted, std::back_inserter(launch->in_place_of),
                           [&](const std::string& other) { return list_->comes_before(other, symbol); });
      if (launch->in_place_of.empty() || spares == most_spares) continue;
      ++spares;
    }
    config.launches.push_back(std::move(*launch));
  }
  if (config.launches.size() == spares) return wanted;
  log::note(fmt::format("running {} again, to capture {}", program_name(),
                        format_count(config.launches.size() - spares, "kernel")));
  const InjectedRun ended = run_to_capture(config);
  KernelList again(ended.traces);
  const auto is_gone = [&](const std::string& symbol) { return !again.has(symbol); };
  const bool ended_alike = !was_stopped_ && shell_status(ended.wait_status) == report_->program->exit_status;
  if (!ended_alike || again.is_empty() || std::ranges::none_of(wanted, is_gone)) return wanted;
  take_list(std::move(again));
  note_attempts(ended);
  return costliest_kernels(most);
}

// A first launch may be a warm-up, or a tuner's trial of another version.
void ProgramRuns::run_again_for_typical(InjectionConfig config, const std::vector<std::string>& symbols) {
  for (const std::string& symbol : symbols) {
    const auto typical = list_->typical_launch(symbol);
    const bool was_captured = attempts_.contains(symbol) && attempts_.at(symbol).path;
    if (was_captured && typical && !list_->is_first_launch_typical(symbol)) config.launches.push_back(*typical);
  }
  if (config.launches.empty() || was_stopped_) return;
  const TemporaryFolder folder(config.captures_folder);
  const std::filesystem::path home = std::exchange(config.captures_folder, folder.path());
  log::note(fmt::format("running {} again, to capture a more typical launch than the first", program_name()));
  run_to_capture(config);
  for (auto& [symbol, attempt] : attempts_) {
    if (!attempt.path) continue;
    const std::filesystem::path kept = home / std::filesystem::path(*attempt.path).filename();
    std::filesystem::rename(*attempt.path, kept);
    attempt.path = kept;
  }
}

std::vector<Capture> ProgramRuns::collect(const std::vector<std::string>& symbols) {
  std::vector<Capture> captures;
  for (const std::string& symbol : symbols) {
    ProgramKernel& kernel = kernel_of(symbol);
    const auto attempt = attempts_.find(symbol);
    if (attempt != attempts_.end() && attempt->second.path) {
      captures.push_back(finish(*attempt->second.path, kernel));
    } else {
      kernel.reason = attempt == attempts_.end() ? why_not_met(kernel) : attempt->second.reason;
    }
  }
  for (const std::string& symbol : symbols) {
    const ProgramKernel& kernel = kernel_of(symbol);
    if (!kernel.reason) continue;
    report_->findings.push_back({finding_code::not_captured, captures.empty() ? Severity::error : Severity::warning,
                                 fmt::format("{} was not captured: {}.", shorten_name(kernel.name), *kernel.reason)});
  }
  return captures;
}

void ProgramRuns::note_attempts(const InjectedRun& run) {
  for (const ProcessTrace& trace : run.traces) {
    for (const CaptureAttempt& attempt : trace.captures) {
      if (attempt.path || !attempts_.contains(attempt.symbol)) attempts_[attempt.symbol] = attempt;
      // A program that died before its launch was timed has still left the capture.
      std::vector<ProgramKernel>& kernels = report_->program->kernels;
      if (std::ranges::count(kernels, attempt.symbol, &ProgramKernel::symbol) > 0) continue;
      kernels.push_back({parse_function_name(demangle(attempt.symbol)).name, attempt.symbol});
    }
  }
}

void ProgramRuns::note_failures(const InjectedRun& run, const std::string& when) const {
  if (run.wait_status != 0 && interrupt_signal() != SIGINT) {
    report_->findings.push_back({finding_code::program_failed, Severity::error,
                                 fmt::format("{}{} {}.", when, program_name(), describe_exit(run.wait_status))});
  }
  const auto failed =
      std::ranges::find_if(run.traces, [](const ProcessTrace& trace) { return trace.error.has_value(); });
  if (failed == run.traces.end()) return;
  report_->findings.push_back({failed->error->code, Severity::warning,
                               fmt::format("A process was not watched in full: {}.", failed->error->message),
                               failed->error->advice});
}

void ProgramRuns::explain_empty_list(const InjectedRun& run) const {
  for (const ProcessTrace& trace : run.traces) {
    if (!trace.error) continue;
    note_failures({run.wait_status}, "");
    throw Error(ErrorCategory::measurement, *trace.error);
  }
  const std::string ending = fmt::format("{} {}", program_name(), describe_exit(run.wait_status));
  const char* const code = run.wait_status == 0 ? finding_code::no_kernels : finding_code::program_failed;
  if (const auto gap = list_->find_gap()) {
    return report_->findings.push_back(
        {code, Severity::error, fmt::format("{}, and no launch was timed. {}", ending, gap->message), gap->advice});
  }
  report_->findings.push_back({code, Severity::error, ending + ", and launched no kernel."});
  if (!run.traces.empty() || interrupt_signal() != 0) return;
  report_->findings.back().advice =
      "It never started CUDA, or did so in a container or a cleared environment. Run cudaprobe inside that.";
  // The likelier cause is that there is no GPU, which this throws.
  Supervisor(*report_, std::nullopt).discover();
}

std::string ProgramRuns::why_not_met(const ProgramKernel& kernel) const {
  if (kernel.calls < options_.launch) {
    return fmt::format("--launch is {}, and it had {} in all", *options_.launch, kernel.calls);
  }
  if (kernel.calls_in_graphs > 0) return unfollowed_graph;
  if (!options_.pattern) return "the second run did not make the same launch; name it with --kernel";
  return "--kernel matches too many, or no process made that launch; give more of its name";
}

Capture ProgramRuns::finish(const std::string& path, ProgramKernel& kernel) const {
  Capture capture = open_capture(path);
  list_->describe_captured(capture, kernel);
  const ProgramRun& program = *report_->program;
  capture.program = {program.command, program.exit_status,  program.kernel_seconds,
                     {kernel},        program.wall_seconds, program.lacks_kernels};
  gather_later_launches(capture, options_.most_bytes);
  finish_capture(path, capture);
  return capture;
}

void ProgramRuns::list() {
  if (run_and_list({}) && options_.pattern) {
    std::erase_if(report_->program->kernels, [&](const ProgramKernel& kernel) {
      return match_kernel(*options_.pattern, kernel.symbol) == NameMatch::none;
    });
  }
  throw_if_interrupted();
}

std::vector<Capture> ProgramRuns::capture(size_t most, const std::filesystem::path& folder) {
  // A saved capture has no program to ask about its other launches.
  const bool keeps_later = purpose_ == Purpose::save && !options_.launch;
  const InjectionConfig config{.captures_folder = folder,
                               .most_bytes = options_.most_bytes,
                               .later_launches = keeps_later ? most_later_launches : 0};
  if (purpose_ == Purpose::sweep) {
    log::note(
        fmt::format("{} will run up to three times: to list its kernels, to capture them, and to check faster blocks. "
                    "If a trial crashes the last run, it is repeated without trials.",
                    program_name()));
  } else if (!options_.pattern) {
    log::note(fmt::format(
        "{} will run twice: to find its costliest kernels, and to capture them. With --kernel, it runs once.",
        program_name()));
  }
  if (!options_.pattern) {
    const bool has_kernels = run_and_list({});
    throw_if_interrupted();
    if (!has_kernels) return {};
    const std::vector<std::string> symbols = run_again_for_costliest(config, most);
    if (purpose_ == Purpose::sweep) note_library_kernels();
    return collect(symbols);
  }
  // Which of its matches cost most shows only at the end.
  constexpr int64_t most_matches = 4;
  InjectionConfig by_pattern = config;
  by_pattern.pattern = options_.pattern;
  by_pattern.launch = options_.launch.value_or(1);
  by_pattern.most_matches = most_matches;
  if (!run_and_list(by_pattern)) return {};
  if (purpose_ == Purpose::sweep && !options_.launch) run_again_for_typical(config, matching_kernels());
  return collect(matching_kernels());
}

void save_program_capture(const CaptureOptions& options, const std::filesystem::path& path, Report& report) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), failure);
  if (fs::exists(target, failure) && !is_capture_file(target) && fs::file_size(target, failure) != 0) {
    throw usage_error(fmt::format("-o would replace {}, which is not a capture", path.string()),
                      "Give the capture another name.");
  }
  check_writable(path);
  // Beside its place, so that it need not be copied.
  const ProgramFolder folder(target.parent_path());
  const std::vector<Capture> captures =
      ProgramRuns(options, ProgramRuns::Purpose::save, report).capture(1, folder.path());
  if (!captures.empty()) {
    const Capture& capture = captures.front();
    fs::rename(capture.path, target, failure);
    if (failure) {
      throw Error(error_code::write_failed, fmt::format("cannot write {}: {}", path.string(), failure.message()));
    }
    for (ProgramKernel& kernel : report.program->kernels) kernel.captured = kernel.symbol == capture.symbol;
    report.findings.push_back(
        {finding_code::captured, Severity::info,
         fmt::format(
             "Saved launch {} of {}{}{} in {} ({}). It holds the program's data.", capture.launch,
             shorten_name(capture.program->kernels.front().name), captures.size() > 1 ? ", the costliest match," : "",
             capture.later_launches.empty() ? ""
                                            : fmt::format(" and {} of its later ones", capture.later_launches.size()),
             path.string(), format_bytes(static_cast<double>(fs::file_size(target, failure)))),
         "'cudaprobe sweep' takes it in the place of a kernel."});
  }
  throw_if_interrupted();
}

}  // namespace cudaprobe
