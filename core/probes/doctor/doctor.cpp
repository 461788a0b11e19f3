#include "probes/doctor/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cuda/diagnosis.hpp"
#include "io/host.hpp"
#include "io/installation.hpp"
#include "probes/doctor/checkup_rules.hpp"
#include "probes/doctor/health_rules.hpp"
#include "probes/doctor/nvcc_version.hpp"
#include "probes/doctor/requests.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/memcpy/plan.hpp"

namespace cudaprobe {
namespace {

Case plan_one_matmul(const std::string& kernel, int64_t side, const DeviceInfo& device) {
  MatmulOptions options;
  options.sizes = {{side, side, side}};
  options.dtypes = {"fp32"};
  options.kernels = {kernel};
  Case planned = plan_matmul(options, device).at(0).at(0);
  planned.result.device = device.index;
  return planned;
}

Case plan_heavy_matmul(const DeviceInfo& device) { return plan_one_matmul("tuned", 4096, device); }

class Doctor {
 public:
  Doctor(Supervisor& supervisor, const DoctorOptions& options)
      : supervisor_(&supervisor),
        options_(&options),
        report_(&supervisor.report()),
        checkup_(&report_->checkup.emplace()) {}

  void examine(const DeviceSelection& selection) {
    look_at_software();
    find_gpus(selection);
    // Before any context of ours, so that the processes are other people's and the link is idle.
    const std::vector<Health> cards = read_cards();
    std::vector<Error> refusals;
    for (const DeviceInfo& device : report_->devices) {
      GpuCheckup& gpu = checkup_->checkups.emplace_back(GpuCheckup{device.index, {}, find_health(cards, device)});
      if (auto refusal = examine_gpu(device, gpu)) refusals.push_back(std::move(*refusal));
    }
    // With the worker still there: without persistence mode, the driver forgets its counts when the last user leaves.
    add_later_health();
    if (refusals.size() == report_->devices.size()) throw Error(refusals.front());
  }

 private:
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

  void find_gpus(const DeviceSelection& selection) {
    try {
      const std::vector<DeviceInfo> visible = supervisor_->discover();
      checkup_->software.cuda_gpu_count = std::ssize(visible);
      report_->devices = selection.choose(visible, launcher_local_rank());
    } catch (const Error& error) {
      if (error.category() == ErrorCategory::interrupt) throw;
      report_->findings.push_back(finding_from(error.info()));
      // NVML often works where CUDA does not, and may know why. It would hang on the same driver, though.
      if (error.info().code == "driver_hang") {
        checkup_->software.nvml_problem = "not asked, since the driver hangs";
      } else {
        for (const Health& card : read_cards()) checkup_->checkups.push_back({.health = card});
      }
      throw;
    }
  }

  // In a worker of its own, since a sick GPU can hang NVML.
  std::vector<Health> read_cards() {
    Software& software = checkup_->software;
    HealthSurvey survey;
    try {
      survey = supervisor_->start_worker()->ask(HealthRequest{}, supervisor_->startup_timeout_seconds());
    } catch (const CaseFailure& failure) {
      survey.problem = failure.what();
      report_->findings.push_back({"nvml_failed", Severity::error,
                                   fmt::format("Reading the GPUs' health failed: {}.", failure.what()),
                                   "Check that nvidia-smi works, and look for NVRM or Xid lines in dmesg."});
    }
    if (software.nvml_gpu_count) return survey.cards;
    software.nvml_error = survey.error;
    software.nvml_problem = survey.problem;
    if (!survey.problem) software.nvml_gpu_count = std::ssize(survey.cards);
    return survey.cards;
  }

  // The tests may themselves bring out errors, or knock a card off the bus.
  void add_later_health() {
    if (!checkup_->software.nvml_gpu_count) return;
    const std::vector<Health> cards = read_cards();
    for (GpuCheckup& gpu : checkup_->checkups) {
      const auto later = find_health(cards, *find_device(*report_, gpu.device));
      if (gpu.health && later && gpu.checks.front().status == Status::ok) gpu.health = after_load(*gpu.health, *later);
    }
    for (const Health& card : cards) {
      if (card.lost) checkup_->checkups.push_back({.health = card});
    }
  }

  // Returns why the GPU gave no context, if it did not. The other GPUs still get their turn.
  std::optional<Error> examine_gpu(const DeviceInfo& device, GpuCheckup& gpu) {
    try {
      supervisor_->worker_on(device);
      gpu.checks.push_back({"context"});
      gpu.checks.push_back(
          run_check("kernel", device, KernelTestRequest{plan_one_matmul("tiled", 1024, device).result}));
      gpu.checks.push_back(run_check("memory", device, MemoryTestRequest{options_->memory_test}));
      // Each further case would wait out its own deadline.
      const auto hung = [](const ComputeCheck& check) { return check.status == Status::timed_out; };
      if (std::any_of(gpu.checks.begin(), gpu.checks.end(), hung)) return std::nullopt;
      supervisor_->run(device, plan_load(device));
      if (options_->stress_seconds) stress(device, gpu, *options_->stress_seconds);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.category() == ErrorCategory::interrupt) throw;
      supervisor_->release_gpu();
      report_->findings.push_back(finding_from(error.info()));
      report_->findings.back().device = device.index;
      if (!gpu.checks.empty()) return std::nullopt;
      gpu.checks.push_back({"context", Status::failed, error.what()});
      return error;
    }
  }

  template <class Request>
  ComputeCheck run_check(const std::string& name, const DeviceInfo& device, const Request& request) {
    supervisor_->progress().show(0, 1, fmt::format("GPU {}: {} test", device.index, name));
    try {
      ComputeCheck check = supervisor_->worker_on(device).ask(request, supervisor_->case_timeout_seconds());
      check.name = name;
      return check;
    } catch (const CaseFailure& failure) {
      return {name, failure.status(), failure.what()};
    }
  }

  // In slices, so that a hang is noticed soon and an interrupt keeps what was seen.
  void stress(const DeviceInfo& device, GpuCheckup& gpu, double seconds) {
    constexpr double fewest_slices = 4;
    const Result planned = plan_heavy_matmul(device).result;
    const double slice_count = std::max(fewest_slices, std::ceil(seconds));
    const StressRequest request{planned, seconds / slice_count};
    std::vector<StressSlice> slices;
    const auto record_slices = [&] {
      gpu.stress = total_stress(slices);
      for (Result& result : stress_results(planned, slices)) supervisor_->record(std::move(result));
    };
    try {
      while (static_cast<double>(slices.size()) < slice_count) {
        supervisor_->progress().show(slices.size(), static_cast<size_t>(slice_count),
                                     fmt::format("GPU {}: stress", device.index));
        slices.push_back(
            supervisor_->worker_on(device).ask(request, request.seconds + supervisor_->case_timeout_seconds()));
      }
      record_slices();
    } catch (const CaseFailure& failure) {
      record_slices();
      Result unfinished = make_stress_result(planned, "sustained");
      set_failure(unfinished, failure.status(), failure.what());
      supervisor_->record(std::move(unfinished));
    } catch (const Error&) {
      record_slices();
      throw;
    }
  }

  Supervisor* supervisor_;
  const DoctorOptions* options_;
  Report* report_;
  Checkup* checkup_;
};

}  // namespace

Plan plan_load(const DeviceInfo& device) {
  constexpr int64_t usual_bytes = 256 << 20;
  MemcpyOptions copies;
  copies.memories = {"pinned"};
  copies.directions = {"h2d", "d2h", "d2d"};
  copies.sizes.assign(1, device.l2_bytes > usual_bytes / 4 ? 2 * usual_bytes : usual_bytes);
  Plan plan = plan_memcpy(copies, device);
  plan.push_back({plan_heavy_matmul(device)});
  // Long enough for an idle link and idle clocks to come up, and for several readings of them.
  for (CaseGroup& group : plan) {
    group.front().budget = {.warmup_seconds = 0.15, .sample_seconds = 0.004, .min_seconds = 0.2, .max_seconds = 0.4};
  }
  return plan;
}

void run_doctor(Supervisor& supervisor, const DeviceSelection& selection, const DoctorOptions& options) {
  try {
    Doctor(supervisor, options).examine(selection);
  } catch (const Error&) {
    judge_checkup(supervisor.report());
    throw;
  }
  judge_checkup(supervisor.report());
}

}  // namespace cudaprobe
