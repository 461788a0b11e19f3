#include "probes/init_cost.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "cuda/handles.hpp"
#include "kernels/tick.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t startup_allocation_bytes = 1 << 10;

// Notes how long each step of a scenario takes.
class PhaseLog {
 public:
  void time(const std::function<void()>& step) {
    const double start = seconds_now();
    step();
    seconds_.push_back(seconds_now() - start);
  }
  const std::vector<double>& seconds() const { return seconds_; }

 private:
  std::vector<double> seconds_;
};

// Shows that the timed steps left a context and an allocation that work.
class TickCounter {
 public:
  explicit TickCounter(const Buffer& memory) : counter_(memory.data<unsigned long long>()) {
    CUDA_CHECK(cudaMemset(counter_, 0, sizeof(*counter_)));
    CUDA_CHECK(cudaDeviceSynchronize());
  }

  void launch_and_wait() {
    enqueue(kernels::tick(counter_), nullptr);
    CUDA_CHECK(cudaDeviceSynchronize());
    ++launches_;
  }

  void verify() const {
    unsigned long long counted = 0;
    CUDA_CHECK(cudaMemcpy(&counted, counter_, sizeof(counted), cudaMemcpyDeviceToHost));
    if (counted == launches_) return;
    throw CaseFailure(Status::wrong_result, fmt::format("{} of {} kernels ran", counted, launches_));
  }

 private:
  unsigned long long* counter_;
  unsigned long long launches_ = 0;
};

void verify_context(const Buffer& memory) {
  TickCounter counter(memory);
  counter.launch_and_wait();
  counter.verify();
}

void create_context(int device) {
  // From CUDA 12, choosing the device creates its context.
  if (const cudaError_t code = cudaSetDevice(device); code != cudaSuccess) throw diagnose_driver(code);
}

void start_step_by_step(int device, PhaseLog& log) {
  int device_count = 0;
  log.time([&] { CUDA_CHECK(cudaGetDeviceCount(&device_count)); });
  log.time([&] { create_context(device); });
  {
    Buffer memory;
    log.time([&] { memory = Buffer::device(startup_allocation_bytes); });
    TickCounter counter(memory);
    log.time([&] { counter.launch_and_wait(); });
    log.time([&] { counter.launch_and_wait(); });
    counter.verify();
  }
  // This ends only this process's context. It is not a reset of the GPU.
  log.time([] { CUDA_CHECK(cudaDeviceReset()); });
  log.time([&] { create_context(device); });
  verify_context(Buffer::device(startup_allocation_bytes));
}

void start_implicitly(int device, PhaseLog& log) {
  Buffer first;
  Buffer second;
  log.time([&] {
    // A bare call can only reach GPU 0. For another, the call that selects it takes the same cost.
    if (device != 0) create_context(device);
    first = Buffer::device(startup_allocation_bytes);
  });
  log.time([&] { second = Buffer::device(startup_allocation_bytes); });
  verify_context(first);
  verify_context(second);
}

struct Scenario {
  std::string name;
  void (*run)(int device, PhaseLog&);
  std::vector<std::string> phases;  // in the order in which `run` times them
};

const std::vector<Scenario>& startup_scenarios() {
  static const std::vector<Scenario> scenarios{
      {"step-by-step",
       start_step_by_step,
       {"driver", "context", "first-malloc", "first-launch", "warm-launch", "reset", "context-again"}},
      {"implicit", start_implicitly, {"implicit-first-call", "implicit-second-call"}},
  };
  return scenarios;
}

// One scenario's samples so far, by phase.
struct ScenarioSamples {
  const Scenario* scenario;
  std::map<std::string, std::vector<double>> seconds;
  std::optional<CaseFailure> failure;

  void add_sample(const DeviceInfo& device, double timeout_seconds) {
    try {
      for (const PhaseTime& phase : Worker().ask(StartupRequest{scenario->name, device.index}, timeout_seconds)) {
        seconds[phase.name].push_back(phase.seconds);
      }
    } catch (const CaseFailure& caught) {
      failure = caught;
    }
  }

  bool wants_more(double elapsed_seconds, const Budget& budget) const {
    const auto unsettled = [&](const auto& phase) {
      return reason_to_stop(phase.second, elapsed_seconds, budget) == nullptr;
    };
    return !failure && (seconds.empty() || std::any_of(seconds.begin(), seconds.end(), unsettled));
  }

  Result result(const std::string& phase, const DeviceInfo& device, const Budget& budget) const {
    Result made = make_result("init-cost", phase, {}, units::milliseconds);
    made.device = device.index;
    if (failure) {
      set_failure(made, failure->status(), failure->what());
      return made;
    }
    made.verified = true;
    made.method = {.clock = "host", .batch = 1, .stop = reason_to_stop(seconds.at(phase), budget.max_seconds, budget)};
    set_samples(made, seconds.at(phase));
    return made;
  }
};

}  // namespace

Probe init_cost_probe(const InitCostOptions& options) {
  return [options](Supervisor& supervisor, const DeviceInfo& device) {
    // Without persistence mode, a process that held the GPU open would hide part of the cost.
    supervisor.release_gpu();
    const Budget budget{.max_seconds = options.budget_seconds};
    std::vector<ScenarioSamples> all;
    for (const Scenario& scenario : startup_scenarios()) all.push_back({&scenario, {}, {}});

    const double start = seconds_now();
    const auto wants_more = [&](const ScenarioSamples& one) { return one.wants_more(seconds_now() - start, budget); };
    for (size_t round = 0; std::any_of(all.begin(), all.end(), wants_more); ++round) {
      supervisor.progress().show(round, std::max<size_t>(round + 1, 3), "init-cost: starting fresh processes");
      for (ScenarioSamples& samples : all) {
        if (!samples.failure) samples.add_sample(device, supervisor.case_timeout_seconds());
      }
    }
    for (const ScenarioSamples& samples : all) {
      for (const std::string& phase : samples.scenario->phases)
        supervisor.record(samples.result(phase, device, budget));
    }
  };
}

std::vector<PhaseTime> time_startup(const StartupRequest& request) {
  std::vector<PhaseTime> times;
  for (const Scenario& scenario : startup_scenarios()) {
    if (scenario.name != request.scenario) continue;
    PhaseLog log;
    scenario.run(static_cast<int>(request.device), log);
    for (size_t i = 0; i < scenario.phases.size(); ++i) times.push_back({scenario.phases[i], log.seconds().at(i)});
  }
  return times;
}

}  // namespace cudaprobe
