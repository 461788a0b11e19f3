#include "run/supervisor.hpp"

#include <fmt/format.h>

#include <future>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "io/host.hpp"
#include "io/log.hpp"
#include "model/labels.hpp"
#include "run/requests.hpp"

namespace cudaprobe {

Supervisor::Supervisor(Report& report, std::optional<double> timeout_seconds, OpenChannel open_channel)
    : report_(&report), open_channel_(std::move(open_channel)), timeout_seconds_(timeout_seconds) {}

Supervisor::Supervisor(const Supervisor& parent, Report& report, bool shows_progress)
    : report_(&report),
      open_channel_(parent.open_channel_),
      timeout_seconds_(parent.timeout_seconds_),
      progress_(shows_progress),
      wanted_ids_(parent.wanted_ids_) {}

double Supervisor::case_timeout_seconds() const {
  constexpr double default_seconds = 60;
  return timeout_seconds_.value_or(default_seconds);
}

double Supervisor::startup_timeout_seconds() const {
  // Without persistence mode, the driver takes a second or two for each GPU in the machine.
  constexpr double default_seconds = 30;
  constexpr double shortest_seconds = 5;
  return std::max(shortest_seconds, timeout_seconds_.value_or(default_seconds));
}

template <class Request>
typename Request::Reply Supervisor::start_up(const Request& request, const char* step) {
  if (!worker_) worker_ = start_worker();
  try {
    return worker_->ask(request, startup_timeout_seconds());
  } catch (const CaseFailure& failure) {
    const bool hung = failure.status() == Status::timed_out;
    throw gpu_error({hung ? "driver_hang" : "driver_error", fmt::format("{}: {}", step, failure.what()),
                     hung ? "Look for NVRM or Xid lines in dmesg. If this machine is merely slow, raise --timeout."
                          : "Look for NVRM or Xid lines in dmesg, and check that nvidia-smi works."});
  }
}

std::vector<DeviceInfo> Supervisor::discover() {
  Inventory inventory = start_up(DiscoverRequest{}, "starting the NVIDIA driver");
  try {
    // The driver is up by now, so it need not wait as long.
    constexpr double patience_seconds = 10;
    inventory =
        worker_->ask(NvmlFactsRequest{inventory}, timeout_seconds_ ? startup_timeout_seconds() : patience_seconds);
  } catch (const CaseFailure& failure) {
    release_gpu();
    report_->findings.push_back(
        {finding_code::nvml_failed, Severity::warning,
         fmt::format("NVML failed, so the link, the clocks and the driver's version are unknown: {}.", failure.what()),
         "Check that nvidia-smi works, and run 'cudaprobe doctor'."});
  }
  Environment& environment = report_->environment;
  environment.driver_version = inventory.driver_version;
  environment.driver_cuda_version = inventory.driver_cuda_version;
  environment.runtime_version = inventory.runtime_version;
  environment.module_loading = inventory.module_loading;
  return std::move(inventory.devices);
}

void Supervisor::select(const DeviceSelection& selection) {
  report_->devices = selection.choose(discover(), launcher_local_rank());
}

std::unique_ptr<Worker> Supervisor::start_worker(const std::map<std::string, std::string>& variables) const {
  return std::make_unique<Worker>(open_channel_(variables));
}

Worker& Supervisor::worker_on(const DeviceInfo& device) {
  if (worker_ && (!worker_->is_sound() || open_device_.value_or(device.index) != device.index)) release_gpu();
  if (!open_device_) {
    start_up(OpenRequest{device}, "creating a CUDA context");
    adopt(std::move(worker_), device);
  }
  if (prepare_ && !is_prepared_) prepare_(*worker_);
  is_prepared_ = true;
  return *worker_;
}

void Supervisor::adopt(std::unique_ptr<Worker> worker, const DeviceInfo& device) {
  worker_ = std::move(worker);
  worker_->protect_mps_clients(device);
  open_device_ = device.index;
  is_prepared_ = false;
}

void Supervisor::prepare_workers(std::function<void(Worker&)> prepare) {
  prepare_ = std::move(prepare);
  is_prepared_ = false;
}

void Supervisor::release_gpu() {
  worker_.reset();
  open_device_.reset();
}

std::vector<Result> Supervisor::measure(const DeviceInfo& device, const CaseGroup& group) {
  std::vector<Result> results;
  for (const Case& planned : group) results.push_back(planned.result);
  const auto runnable =
      std::count_if(results.begin(), results.end(), [](const Result& result) { return result.status == Status::ok; });
  try {
    if (runnable > 0) {
      results = worker_on(device).ask(MeasureRequest{group}, case_timeout_seconds() * static_cast<double>(runnable));
    }
  } catch (const CaseFailure& failure) {
    if (runnable > 1) return measure_singly(device, group, failure);
    for (Result& result : results) {
      if (result.status == Status::ok) set_failure(result, failure.status(), failure.what());
    }
  }
  for (Result& result : results) result.device = device.index;
  return results;
}

// Which case of a group was at fault shows only when each runs alone.
std::vector<Result> Supervisor::measure_singly(const DeviceInfo& device, const CaseGroup& group,
                                               const CaseFailure& together) {
  std::vector<Result> results;
  std::vector<std::string> ids;
  bool found_culprit = false;
  for (const Case& planned : group) {
    const Result& alone = results.emplace_back(measure(device, {planned}).front());
    if (planned.result.status != Status::ok) continue;
    ids.push_back(alone.id);
    found_culprit = found_culprit || alone.status == together.status();
  }
  if (found_culprit) return results;
  // A call may fail only because the cases do not fit side by side. A crash or a hang is a fault however rare.
  const bool fault = together.status() != Status::failed;
  report_->findings.push_back(
      {fault ? finding_code::worker_lost : finding_code::measured_singly, fault ? Severity::error : Severity::warning,
       fmt::format("Measuring {} in turn ended as {}: {}. It did not happen again when each ran alone.",
                   join_words(ids), name_of(together.status()), together.what()),
       fault ? "Look for Xid lines and the out-of-memory killer in dmesg, and run it again."
             : "Their samples did not alternate, so a small difference between them may be drift.",
       device.index});
  return results;
}

void Supervisor::record(Result result) {
  log::debug(fmt::format("{}: {} {}", result.id, format_value(result), result.reason.value_or("")));
  auto& results = report_->results;
  const auto earlier = std::find_if(results.begin(), results.end(),
                                    [&](const Result& other) { return key_of(other) == key_of(result); });
  if (earlier == results.end()) {
    results.push_back(std::move(result));
  } else {
    *earlier = std::move(result);
  }
}

void Supervisor::run(const DeviceInfo& device, const Plan& plan) {
  const auto is_wanted = [&](const Case& one) { return wants(one.result.id); };
  for (size_t done = 0; done < plan.size(); ++done) {
    if (std::none_of(plan[done].begin(), plan[done].end(), is_wanted)) continue;
    progress_.show(done, plan.size(), result_label(plan[done].front().result));
    for (Result& result : measure(device, plan[done])) record(std::move(result));
  }
  progress_.clear();
}

void Supervisor::on_each_at_once(const std::vector<DeviceInfo>& devices, const Measurement& work) {
  release_gpu();
  std::vector<Report> parts(devices.size(), Report{.environment = report_->environment, .devices = report_->devices});
  std::vector<std::future<void>> threads;
  threads.reserve(devices.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    // A worker dies with the thread that started it, so its supervisor lives on that thread.
    threads.push_back(std::async(std::launch::async, [&, i] {
      Supervisor own(*this, parts[i], /*shows_progress=*/i == 0);
      work(own, devices[i]);
    }));
  }
  for (size_t i = 0; i < devices.size(); ++i) {
    threads[i].wait();
    std::move(parts[i].results.begin(), parts[i].results.end(), std::back_inserter(report_->results));
    std::move(parts[i].findings.begin(), parts[i].findings.end(), std::back_inserter(report_->findings));
  }
  for (auto& thread : threads) thread.get();
}

Measurement planned_measurement(std::function<Plan(const DeviceInfo&)> plan) {
  return [plan = std::move(plan)](Supervisor& supervisor, const DeviceInfo& device) {
    supervisor.run(device, plan(device));
  };
}

}  // namespace cudaprobe
