#include "doctor/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <future>

#include "base/format.hpp"
#include "cuda/diagnosis.hpp"
#include "doctor/checkup_rules.hpp"
#include "doctor/finding_codes.hpp"
#include "doctor/health_rules.hpp"
#include "doctor/plan.hpp"
#include "doctor/python.hpp"
#include "doctor/requests.hpp"
#include "doctor/software_rules.hpp"
#include "doctor/stress.hpp"
#include "io/host.hpp"
#include "io/installation.hpp"
#include "judge/health_verdict.hpp"
#include "probes/links/requests.hpp"

namespace cudaprobe {
namespace {

template <class Request>
ComputeCheck run_check(Supervisor& supervisor, const std::string& name, const DeviceInfo& device,
                       const Request& request) {
  supervisor.progress().show(0, 1, fmt::format("GPU {}: {} test", device.index, name));
  try {
    ComputeCheck check = supervisor.worker_on(device).ask(request, supervisor.case_timeout_seconds());
    check.name = name;
    return check;
  } catch (const CaseFailure& failure) {
    return {name, failure.status(), failure.what()};
  }
}

// What stops one GPU becomes its finding, and the others still get their turn.
void note_error(Supervisor& supervisor, const DeviceInfo& device, const Error& error) {
  if (error.category() == ErrorCategory::interrupt) throw Error(error);
  supervisor.release_gpu();
  supervisor.report().findings.emplace_back(finding_from(error.info())).device = device.index;
}

// Each further step would wait out its own deadline.
bool has_hung(const GpuCheckup& gpu) {
  return std::any_of(gpu.checks.begin(), gpu.checks.end(),
                     [](const ComputeCheck& check) { return check.status == Status::timed_out; });
}

class Doctor {
 public:
  Doctor(Supervisor& supervisor, const DoctorOptions& options)
      : supervisor_(&supervisor),
        options_(&options),
        report_(&supervisor.report()),
        checkup_(&report_->checkup.emplace(Checkup{.quick = options.quick, .expected_count = options.expected_count})) {
  }

  void examine(const DeviceSelection& selection) {
    find_gpus(selection);
    refusals_.resize(report_->devices.size());
    if (options_->quick) {
      examine_all_at_once();
    } else {
      take_topology(std::async(std::launch::deferred, [this] { return ask_topology(supervisor_->start_worker()); }));
      for (const DeviceInfo& device : report_->devices) examine_gpu(*supervisor_, device);
      if (options_->stress_seconds) stress_all(*options_->stress_seconds);
    }
    add_later_health();
    const auto is_refusal = [](const std::optional<Error>& refusal) { return refusal.has_value(); };
    if (std::all_of(refusals_.begin(), refusals_.end(), is_refusal)) throw Error(*refusals_.front());
    if (options_->gate == nullptr) return;
    const auto remeasure = [this](const std::vector<size_t>& positions) { return measure_again(positions); };
    report_->comparison = compare_live_run(*options_->gate, *report_, remeasure, criteria_with_stress());
  }

 private:
  size_t position_of(const DeviceInfo& device) const {
    return find_device(*report_, device.index) - report_->devices.data();
  }

  void look_at_software() {
    Software& software = checkup_->software = describe_installation();
    add_nvcc_facts(software);
    report_->environment.runtime_version = format_cuda_version(CUDART_VERSION);
    try {
      software.libcuda =
          supervisor_->start_worker()->ask(DriverLibraryRequest{}, supervisor_->startup_timeout_seconds());
    } catch (const CaseFailure&) {
      // A library that crashes or hangs as it loads does so again in the next step, which diagnoses it.
      return;
    }
    if (software.libcuda) report_->environment.driver_cuda_version = software.libcuda->cuda_version;
  }

  // Health is read meanwhile, and so before any context of ours: the processes are other people's and the link is idle.
  void find_gpus(const DeviceSelection& selection) {
    nvml_worker_ = supervisor_->start_worker();
    auto survey = std::async(std::launch::async, [this] { return ask_nvml(); });
    look_at_software();
    std::vector<DeviceInfo> visible;
    try {
      visible = supervisor_->discover();
      checkup_->software.cuda_gpu_count = std::ssize(visible);
      checkup_->software.cuda_card_count = std::ssize(one_for_each_card(visible));
      report_->devices = selection.choose(visible, launcher_local_rank());
    } catch (const Error& error) {
      if (error.category() == ErrorCategory::interrupt) throw;
      report_->findings.push_back(finding_from(error.info()));
      // NVML often works where CUDA does not, and may know why.
      for (const Health& card : take_cards(survey.get())) checkup_->checkups.push_back({.health = card});
      throw;
    }
    const std::vector<Health> cards = take_cards(survey.get());
    for (const DeviceInfo& device : report_->devices)
      checkup_->checkups.push_back({device.index, {}, find_health(cards, device)});
    // CUDA leaves out a card that is down or sick, and some under MIG, so no choice of GPUs can have named it.
    for (const Health& card : cards) {
      const auto is_on_it = [&](const DeviceInfo& device) { return find_health({card}, device).has_value(); };
      if (is_down(card) || (!hides_gpus(*report_) && std::ranges::none_of(visible, is_on_it))) add_card(card);
    }
  }

  void examine_all_at_once() {
    // The links are read meanwhile, so that they add no time. Where NVML failed, it would only fail or hang again.
    std::future<Topology> topology;
    if (checkup_->software.nvml_gpu_count) {
      topology = std::async(std::launch::async, [this, worker = supervisor_->start_worker()]() mutable {
        return ask_topology(std::move(worker));
      });
    }
    supervisor_->on_each_at_once(report_->devices,
                                 [this](Supervisor& own, const DeviceInfo& device) { examine_gpu(own, device); });
    if (topology.valid()) take_topology(std::move(topology));
  }

  Topology ask_topology(std::unique_ptr<Worker> worker) const {
    return worker->ask(TopologyRequest{report_->devices, !options_->quick}, supervisor_->startup_timeout_seconds());
  }

  void take_topology(std::future<Topology> answer) {
    try {
      report_->topology = answer.get();
    } catch (const CaseFailure& failure) {
      report_->findings.push_back({finding_code::topology_unchecked, Severity::info,
                                   fmt::format("The links between GPUs were not checked: {}.", failure.what()),
                                   "'cudaprobe links' reads and measures them."});
    }
  }

  HealthSurvey ask_nvml() {
    try {
      return nvml_worker_->ask(HealthRequest{}, supervisor_->startup_timeout_seconds());
    } catch (const CaseFailure& failure) {
      return {.problem = failure.what()};
    }
  }

  std::vector<Health> take_cards(HealthSurvey survey) {
    Software& software = checkup_->software;
    if (!nvml_worker_->is_sound()) {
      const std::string code = finding_code::nvml_failed;
      std::erase_if(report_->findings, [&](const Finding& finding) { return finding.code == code; });
      report_->findings.push_back({code, Severity::error,
                                   fmt::format("Reading the GPUs' health failed: {}.", survey.problem.value_or("")),
                                   "Check that nvidia-smi works, and look for NVRM or Xid lines in dmesg."});
    }
    if (!software.nvml_gpu_count) {
      software.nvml_error = survey.error;
      software.nvml_problem = survey.problem;
      if (!survey.problem) software.nvml_gpu_count = std::ssize(survey.cards);
    }
    return std::move(survey.cards);
  }

  void add_card(const Health& card) {
    const auto has_it = [&](const GpuCheckup& gpu) { return gpu.health && gpu.health->nvml_index == card.nvml_index; };
    auto& gpus = checkup_->checkups;
    if (std::none_of(gpus.begin(), gpus.end(), has_it)) gpus.push_back({.health = card});
  }

  // The tests may themselves bring out errors, or knock a card off the bus.
  void add_later_health() {
    // Where the card counts errors only over its life, nothing but a second reading can show a new one.
    const bool needs_second_reading = std::ranges::any_of(checkup_->checkups, [](const GpuCheckup& gpu) {
      return gpu.health && lacks_ecc_counts(*gpu.health) && gpu.health->lifetime_uncorrected_errors;
    });
    if (!checkup_->software.nvml_gpu_count || (options_->quick && !needs_second_reading)) return;
    for (const Health& card : take_cards(ask_nvml())) {
      for (GpuCheckup& gpu : checkup_->checkups) {
        if (gpu.health && gpu.health->nvml_index == card.nvml_index) gpu.health = after_load(*gpu.health, card);
      }
      if (is_down(card)) add_card(card);
    }
  }

  // Under --quick, it runs on a thread for each GPU.
  void examine_gpu(Supervisor& supervisor, const DeviceInfo& device) {
    GpuCheckup& gpu = checkup_->checkups[position_of(device)];
    const std::optional<bool> held = gpu.health ? is_held(*gpu.health) : std::nullopt;
    try {
      supervisor.worker_on(device);
      gpu.checks.push_back({"context"});
      gpu.checks.push_back(run_check(supervisor, "kernel", device, KernelTestRequest{plan_kernel_test(device)}));
      if (options_->quick) {
        ComputeCheck& kernel = gpu.checks.back();
        if (kernel.out_of_memory && held != false) kernel.status = Status::skipped;
        return;
      }
      gpu.checks.push_back(run_check(supervisor, "memory", device, MemoryTestRequest{options_->memory_test}));
      if (!has_hung(gpu)) supervisor.run(device, plan_load(device));
    } catch (const Error& error) {
      if (options_->quick && is_merely_busy(error.info(), device, held))
        return gpu.checks.push_back({"context", Status::skipped, error.what()});
      note_error(supervisor, device, error);
      if (!gpu.checks.empty()) return;
      gpu.checks.push_back({"context", Status::failed, error.what()});
      refusals_[position_of(device)] = error;
    }
  }

  void stress_all(double seconds) {
    std::vector<DeviceInfo> able = report_->devices;
    std::erase_if(able, [this](const DeviceInfo& device) {
      return refusals_[position_of(device)] || has_hung(checkup_->checkups[position_of(device)]);
    });
    supervisor_->on_each_at_once(able, [&](Supervisor& own, const DeviceInfo& device) {
      try {
        run_stress(own, device, seconds, checkup_->checkups[position_of(device)].stress);
      } catch (const Error& error) {
        note_error(own, device, error);
      }
    });
  }

  // The short runs only. A stress run is long enough to be taken at its word.
  std::vector<Result> measure_again(const std::vector<size_t>& positions) {
    supervisor_->release_gpu();
    std::vector<Result> results;
    for (const size_t position : positions) {
      const Result& suspect = report_->results[position];
      const DeviceInfo& device = *find_device(*report_, suspect.device);
      for (const CaseGroup& group : plan_load(device)) {
        if (group.front().result.id == suspect.id) results.push_back(supervisor_->measure(device, group).front());
      }
    }
    return results;
  }

  Supervisor* supervisor_;
  const DoctorOptions* options_;
  Report* report_;
  Checkup* checkup_;                            // its first checkups are the report's devices', in their order
  std::vector<std::optional<Error>> refusals_;  // why each of those gave no context
  // Of its own, since a sick GPU can hang NVML. It stays to the end: without persistence mode, the driver forgets its
  // counts when its last user leaves.
  std::unique_ptr<Worker> nvml_worker_;
};

}  // namespace

// In slices, so that a hang is noticed soon.
void run_stress(Supervisor& supervisor, const DeviceInfo& device, double seconds, std::optional<StressRun>& run) {
  constexpr size_t fewest_slices = 4;
  const size_t slice_count = std::max(fewest_slices, static_cast<size_t>(std::ceil(seconds)));
  const std::vector<Result> candidates = plan_stress(device);
  Result multiplication = candidates.front();
  std::vector<StressSlice> slices;
  const auto record_slices = [&] {
    if (!slices.empty()) run = total_stress(multiplication, slices);
    for (Result& result : stress_results(multiplication, slices)) supervisor.record(std::move(result));
  };
  try {
    Worker& worker = supervisor.worker_on(device);
    multiplication = worker.ask(StressSetupRequest{candidates}, supervisor.case_timeout_seconds());
    for (size_t done = 1; done <= slice_count; ++done) {
      supervisor.progress().show(done - 1, slice_count, "stress");
      const StressRequest request{seconds * static_cast<double>(done) / static_cast<double>(slice_count),
                                  done == slice_count};
      slices.push_back(worker.ask(request, 1 + supervisor.case_timeout_seconds()));
    }
    record_slices();
  } catch (const CaseFailure& failure) {
    record_slices();
    Result unfinished = make_stress_result(multiplication, "sustained");
    set_failure(
        unfinished, failure.status(),
        run ? fmt::format("{}, {} into the run", failure.what(), format_duration(run->seconds)) : failure.what());
    supervisor.record(std::move(unfinished));
  } catch (const Error&) {
    record_slices();
    throw;
  }
}

void run_doctor(Supervisor& supervisor, const DeviceSelection& selection, const DoctorOptions& options) {
  Report& report = supervisor.report();
  // First, so that a wrong interpreter is refused before any work.
  std::optional<PythonEnvironment> python;
  if (options.python) {
    python = ask_python(*options.python, supervisor.startup_timeout_seconds());
  } else if (!options.quick) {
    python = read_active_python();
  }
  const KernelLog log_at_start = read_kernel_log();
  std::optional<Error> failure;
  const auto attempt = [&failure](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (!failure || error.category() == ErrorCategory::interrupt) failure = error;
    }
  };
  attempt([&] { Doctor(supervisor, options).examine(selection); });
  // Also where CUDA did not start for us, since a framework can have faults of its own, or an older CUDA that works.
  if (options.python && (!failure || failure->category() == ErrorCategory::gpu)) {
    supervisor.release_gpu();
    attempt([&] { run_frameworks(*python, report.devices, supervisor.case_timeout_seconds()); });
  }
  report.checkup->software.python = std::move(python);
  // Again, so that it has what our own load brought out.
  report.checkup->software.kernel_log = with_new_xids_marked(read_kernel_log(), log_at_start);
  judge_checkup(report, options.strict);
  if (report.comparison) hold_faults_against(report, *report.comparison, options.strict);
  if (failure) throw Error(*failure);
}

}  // namespace cudaprobe
