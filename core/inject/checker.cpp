#include "inject/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "inject/driver_thread.hpp"

namespace cudaprobe {
namespace {

// For our own copies and comparisons.
constexpr double longest_step_seconds = 30;

double steady_seconds() { return static_cast<double>(monotonic_nanoseconds()) * 1e-9; }

}  // namespace

Checker::Checker(const InjectionConfig& config, TraceWriter& trace, WorkGate& gate, LoadedCode& code)
    : trace_(&trace), gate_(&gate), code_(&code), most_bytes_(config.most_bytes) {
  for (const WantedCheck& wanted : config.checks) {
    Watch& watch = *watches_.emplace_back(new Watch{wanted, {wanted.seconds, wanted.launches}});
    for (int64_t candidate = 0; candidate < std::ssize(wanted.candidates); ++candidate) {
      if (!wanted.candidates[candidate].is_ruled_out) watch.candidates.insert(candidate);
    }
  }
}

bool Checker::may_want_code(std::string_view cubin) const {
  return std::ranges::any_of(
      watches_, [&](const auto& watch) { return cubin.find(watch->wanted.symbol) != std::string_view::npos; });
}

bool Checker::may_want(const std::string& symbol) const {
  return std::ranges::any_of(watches_, [&](const auto& watch) { return watch->wanted.symbol == symbol; });
}

void Checker::allocated(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  allocations_.insert(address);
}

void Checker::context_is_used() {
  CUcontext context = context_of_thread();
  const std::scoped_lock lock(mutex_);
  if (context != nullptr) contexts_.insert(context);
}

// Any that lives on is noted again with its next work.
void Checker::context_ends() {
  const std::scoped_lock lock(mutex_);
  contexts_.clear();
  resources_.clear();
}

void Checker::drain(const char* if_failed, const char* if_running) {
  constexpr int most_seconds = 10;
  std::unique_lock lock(mutex_);
  std::set<CUcontext> contexts = contexts_;
  lock.unlock();
  drain_gpu(most_seconds, if_failed, if_running, std::move(contexts));
}

void Checker::stop_program(int64_t candidate, const std::string& reason) {
  trace_->note({.check_failure = CheckFailure{current_.check, current_.launch, candidate, reason, true}});
  kill_this_process();
}

void Checker::run_or_stop(int64_t candidate, double most_seconds, const std::function<void()>& step) {
  try {
    if (!run_on_driver_thread(most_seconds, step))
      stop_program(candidate, fmt::format("it did not end within {:.0f} s", most_seconds));
  } catch (const std::exception& failure) {
    stop_program(candidate, failure.what());
  }
}

void Checker::give_up(Watch& watch, const std::string& reason) {
  trace_->note({.check_failure = CheckFailure{current_.check, current_.launch, own_candidate, reason}});
  watch.candidates.clear();
  current_.memory.reset();
}

bool Checker::is_chosen(Watch& watch, const InterceptedLaunch& launch) {
  if (watch.candidates.empty() || !gate_->is_quiet()) return false;
  size_t hash = 0;
  if (const auto known = kernels_.find(launch.symbol);
      known != kernels_.end() && known->second.function == launch.function) {
    hash = std::hash<std::string>()(join(argument_bytes(launch, known->second.kernel), ""));
  }
  return watch.budget.admits(current_.launch, launch.geometry, hash);
}

void Checker::save_memory(const Watch& watch, const InterceptedLaunch& launch) {
  const bool has_ended = run_on_driver_thread(longest_step_seconds, [&] {
    const LaunchedCode code = code_->code_of(launch);
    kernels_[launch.symbol] = {launch.function, code.kernel};
    unsigned long long id = 0;
    CHECKED_DRIVER(cuCtxGetId, context_of_thread(), &id);
    CheckResources& resources = resources_[id];
    // Loading the code is paid for once, and is not the check's to pay.
    current_.began_at = steady_seconds();
    const std::scoped_lock lock(mutex_);
    current_.memory = std::make_unique<CheckedLaunch>(watch.wanted, launch, code, allocations_, most_bytes_, resources);
  });
  if (!has_ended) stop_program(own_candidate, "the driver did not answer");
}

void Checker::begin_launch(const InterceptedLaunch& launch) {
  const auto found = std::ranges::find_if(watches_, [&](const auto& watch) {
    return watch->wanted.symbol == launch.symbol && watch->wanted.applies_to(launch.geometry);
  });
  if (found == watches_.end()) return gate_->begin_work();
  Watch& watch = **found;
  const int64_t number = ++watch.launches;
  if (!gate_->hold()) return gate_->begin_work();
  current_ = {found - watches_.begin(), number};
  try {
    if (!is_chosen(watch, launch)) return gate_->release_and_begin_work();
    if (shares_memory_) throw CaptureRefusal("the program shares GPU memory with other GPUs or processes");
    launch.catch_up();
    drain("the program's earlier work failed", "an earlier kernel was still running");
    save_memory(watch, launch);
  } catch (const std::exception& failure) {
    give_up(watch, failure.what());
    gate_->release_and_begin_work();
  }
}

void Checker::try_candidates(Watch& watch, double own_seconds) {
  const auto try_launch = [&](int64_t candidate) {
    TrialResult trial;
    run_or_stop(candidate, longest_step_seconds / 3 + 64 * own_seconds, [&] {
      trial =
          current_.memory->try_launch(candidate == own_candidate ? nullptr : &watch.wanted.candidates.at(candidate));
    });
    if (!trial.fault) {
      events_.append(TrialEvent{monotonic_nanoseconds(), trial.correlation, current_.check, current_.launch, candidate,
                                trial.changes_bits ? 1 : 0});
    }
    return trial.fault;
  };
  const auto own_fault = try_launch(own_candidate);
  std::erase_if(watch.candidates, [&](int64_t candidate) {
    const auto fault = own_fault ? std::nullopt : try_launch(candidate);
    if (fault) trace_->note({.check_failure = CheckFailure{current_.check, current_.launch, candidate, *fault}});
    return fault.has_value();
  });
  run_or_stop(own_candidate, longest_step_seconds, [&] { current_.memory->finish(); });
  if (own_fault) give_up(watch, "when the program's own launch is repeated, " + *own_fault);
}

void Checker::end_launch(CUresult result) {
  if (!gate_->is_held_by_this_thread()) return gate_->end_work();
  Watch& watch = *watches_.at(current_.check);
  try {
    if (current_.memory && result == CUDA_SUCCESS) {
      const double launched_at = steady_seconds();
      drain("it failed in the program", "it was still running");
      const double own_seconds = steady_seconds() - launched_at;
      if (!run_on_driver_thread(longest_step_seconds, [&] { current_.memory->keep_programs_output(); })) {
        stop_program(own_candidate, "the driver did not answer");
      }
      try_candidates(watch, own_seconds);
      watch.budget.spend(steady_seconds() - current_.began_at - own_seconds);
    }
  } catch (const std::exception& failure) {
    give_up(watch, failure.what());
  }
  gate_->release();
}

}  // namespace cudaprobe
