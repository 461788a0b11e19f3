#include "run/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/log.hpp"
#include "model/format.hpp"
#include "run/requests.hpp"

namespace cudaprobe {

Supervisor::Supervisor(Report& report, std::optional<double> timeout_seconds)
    : report_(&report), timeout_seconds_(timeout_seconds) {}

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
  if (!worker_) worker_ = std::make_unique<Worker>();
  try {
    return worker_->ask(request, startup_timeout_seconds());
  } catch (const CaseFailure& failure) {
    const bool hung = failure.status() == Status::timed_out;
    throw Error(hung ? "driver_hang" : "driver_error", fmt::format("{}: {}", step, failure.what()),
                hung ? "Look for NVRM or Xid lines in dmesg. If this machine is merely slow, raise --timeout."
                     : "Look for NVRM or Xid lines in dmesg, and check that nvidia-smi works.");
  }
}

std::vector<DeviceInfo> Supervisor::discover() {
  Inventory inventory = start_up(DiscoverRequest{}, "starting the NVIDIA driver");
  Environment& environment = report_->environment;
  environment.driver_version = inventory.driver_version;
  environment.driver_cuda_version = inventory.driver_cuda_version;
  environment.runtime_version = inventory.runtime_version;
  environment.module_loading = inventory.module_loading;
  return std::move(inventory.devices);
}

Worker& Supervisor::worker_on(const DeviceInfo& device) {
  if (worker_ && (!worker_->is_sound() || open_device_.value_or(device.index) != device.index)) release_gpu();
  if (!open_device_) {
    start_up(OpenRequest{device}, "creating a CUDA context");
    open_device_ = device.index;
    is_prepared_ = false;
  }
  if (prepare_ && !is_prepared_) prepare_(*worker_);
  is_prepared_ = true;
  return *worker_;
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
    // Which case of a group was at fault shows only when each runs alone.
    for (size_t i = 0; i < group.size(); ++i) {
      if (runnable > 1) {
        results[i] = measure(device, {group[i]}).front();
      } else if (results[i].status == Status::ok) {
        set_failure(results[i], failure.status(), failure.what());
      }
    }
  }
  for (Result& result : results) result.device = device.index;
  return results;
}

void Supervisor::record(Result result) {
  log::debug(fmt::format("{}: {} {}", result.id, format_value(result), result.reason.value_or("")));
  auto& results = report_->results;
  const auto earlier = std::find_if(results.begin(), results.end(), [&](const Result& other) {
    return other.id == result.id && other.device == result.device;
  });
  if (earlier == results.end()) {
    results.push_back(std::move(result));
  } else {
    *earlier = std::move(result);
  }
}

void Supervisor::run(const DeviceInfo& device, const Plan& plan) {
  const auto is_wanted = [&](const Case& one) { return !wanted_ids_ || wanted_ids_->contains(one.result.id); };
  for (size_t done = 0; done < plan.size(); ++done) {
    if (std::none_of(plan[done].begin(), plan[done].end(), is_wanted)) continue;
    progress_.show(done, plan.size(), plan[done].front().result.id);
    for (Result& result : measure(device, plan[done])) record(std::move(result));
  }
  progress_.clear();
}

}  // namespace cudaprobe
