#include "probes/init_cost/sampling.hpp"

#include <algorithm>
#include <ranges>

#include "cuda/gpu.hpp"
#include "io/files.hpp"
#include "model/params.hpp"
#include "probes/init_cost/scenario.hpp"
#include "run/host_control.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

std::vector<Scenario> comparison_scenarios() {
  std::vector<Scenario> scenarios = runtime_comparisons();
  for (Scenario& scenario : driver_comparisons()) scenarios.push_back(std::move(scenario));
  return scenarios;
}

// The driver also keeps an index there, with or without entries.
bool holds_compiled_code(const std::filesystem::path& cache) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache, ignored)) {
    if (entry.is_regular_file(ignored) && entry.path().filename() != "index") return true;
  }
  return false;
}

// One scenario's samples so far, by phase.
class ScenarioSamples {
 public:
  ScenarioSamples(Supervisor& supervisor, Scenario scenario, const DeviceInfo& device, std::filesystem::path folder)
      : supervisor_(&supervisor),
        scenario_(std::move(scenario)),
        device_(&device),
        folder_(std::move(folder)),
        seconds_(scenario_.phases.size()) {}

  void add_sample(bool may_stay) {
    try {
      if (seconds_.front().empty()) prepare();
      controls_.push_back(measure_host_control());
      const StartupTimes times =
          run_process({.stays_on = may_stay && scenario_.can_stay ? std::optional(*device_) : std::nullopt});
      for (size_t i = 0; i < times.seconds.size(); ++i) seconds_.at(i).push_back(times.seconds[i]);
      skipped_ = times.skipped;
    } catch (const CaseFailure& caught) {
      failure_ = caught;
    }
  }

  bool can_go_on() const { return !failure_ && !(skipped_ && seconds_.front().empty()); }

  bool wants_more(double elapsed_seconds, const Budget& budget) const {
    const auto unsettled = [&](const std::vector<double>& phase) {
      return !(skipped_ && phase.empty()) && reason_to_stop(phase, elapsed_seconds, budget) == nullptr;
    };
    return can_go_on() && std::any_of(seconds_.begin(), seconds_.end(), unsettled);
  }

  void record(const Budget& budget) const {
    for (size_t i = 0; i < seconds_.size(); ++i) {
      Result made = make_result("init-cost", scenario_.phases[i].name, to_params(scenario_.phases[i].params),
                                units::milliseconds);
      made.device = device_->index;
      if (failure_) {
        set_failure(made, failure_->status(), failure_->what());
      } else if (seconds_[i].empty()) {
        set_failure(made, Status::skipped, skipped_.value());
      } else {
        made.verified = true;
        made.method = {.clock = "host", .batch = 1, .stop = reason_to_stop(seconds_[i], budget.max_seconds, budget)};
        made.control = median_control(controls_);
        set_samples(made, seconds_[i]);
      }
      supervisor_->record(std::move(made));
    }
  }

 private:
  std::filesystem::path cache_folder() const { return folder_ / scenario_.name; }

  void prepare() const {
    if (scenario_.prepare != nullptr) {
      if (const auto reason = run_process({.prepare = true}).skipped) throw CaseFailure(Status::skipped, *reason);
    }
    if (scenario_.cache != JitCache::warm) return;
    run_process({});
    if (!holds_compiled_code(cache_folder()))
      throw CaseFailure(Status::skipped, "the driver kept nothing in its cache");
  }

  StartupTimes run_process(StartupRequest request) const {
    // A process that held the GPU open would hide part of the cost.
    supervisor_->release_gpu();
    auto variables = scenario_.variables;
    if (scenario_.cache != JitCache::users) {
      if (scenario_.cache == JitCache::cold) std::filesystem::remove_all(cache_folder());
      std::filesystem::create_directories(cache_folder());
      variables.insert({{"CUDA_CACHE_PATH", cache_folder()}, {"CUDA_CACHE_DISABLE", "0"}});
    }
    request.scenario = scenario_.name;
    request.device = device_->index;
    request.folder = folder_;
    auto worker = supervisor_->start_worker(variables);
    StartupTimes times = worker->ask(request, supervisor_->case_timeout_seconds());
    if (request.stays_on && !times.skipped) supervisor_->adopt(std::move(worker), *device_);
    return times;
  }

  Supervisor* supervisor_;
  Scenario scenario_;
  const DeviceInfo* device_;
  std::filesystem::path folder_;
  std::vector<std::vector<double>> seconds_;
  std::vector<std::optional<HostControl>> controls_;
  std::optional<std::string> skipped_;
  std::optional<CaseFailure> failure_;
};

// The scenarios take turns, so that drift affects them alike.
void sample_scenarios(Supervisor& supervisor, const DeviceInfo& device, const std::vector<Scenario>& scenarios,
                      const Budget& budget, const std::filesystem::path& folder, bool leaves_worker = false) {
  constexpr size_t fewest_rounds = 3;
  std::vector<ScenarioSamples> all;
  all.reserve(scenarios.size());
  for (const Scenario& scenario : scenarios) all.emplace_back(supervisor, scenario, device, folder);
  const double start = seconds_now();
  const auto wants_more = [&](const ScenarioSamples& one) { return one.wants_more(seconds_now() - start, budget); };
  for (size_t round = 0; std::any_of(all.begin(), all.end(), wants_more); ++round) {
    supervisor.progress().show(round, std::max<size_t>(round + 1, fewest_rounds), "Start-up, in fresh processes");
    // Backwards, so that the process that can stay is the last.
    for (ScenarioSamples& samples : std::views::reverse(all)) {
      if (samples.can_go_on()) samples.add_sample(/*may_stay=*/leaves_worker && round + 1 >= fewest_rounds);
    }
  }
  for (const ScenarioSamples& samples : all) samples.record(budget);
}

}  // namespace

Measurement init_cost_measurement(const InitCostOptions& options) {
  return [options](Supervisor& supervisor, const DeviceInfo& device) {
    const Budget budget{.max_seconds = options.budget_seconds};
    sample_scenarios(supervisor, device, basic_scenarios(), budget, {}, options.leaves_worker);
    if (options.comparisons)
      sample_scenarios(supervisor, device, comparison_scenarios(), budget, TemporaryFolder().path());
  };
}

StartupTimes time_startup(const StartupRequest& request, std::unique_ptr<Gpu>& gpu) {
  std::vector<Scenario> scenarios = comparison_scenarios();
  for (Scenario& scenario : basic_scenarios()) scenarios.push_back(std::move(scenario));
  const auto scenario = std::find_if(scenarios.begin(), scenarios.end(),
                                     [&](const Scenario& one) { return one.name == request.scenario; });
  if (scenario == scenarios.end()) throw std::logic_error("no start-up scenario is named " + request.scenario);
  ScenarioInput input{static_cast<int>(request.device), request.folder};
  if (request.stays_on) {
    input.with_last_context = [&](const auto& create) { gpu = Gpu::open(*request.stays_on, create); };
  }
  PhaseLog log;
  try {
    if (request.prepare) {
      scenario->prepare(input);
    } else {
      scenario->run(input, log);
    }
  } catch (const Refusal& refusal) {
    if (refusal.status() != Status::skipped) throw;
    return {log.seconds(), refusal.what()};
  }
  return {log.seconds()};
}

}  // namespace cudaprobe
