// Runs plans on workers and collects the results in a report. A worker that faults or misses its deadline costs one
// case; a new worker takes the rest.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/terminal.hpp"
#include "model/report.hpp"
#include "run/case.hpp"
#include "run/worker.hpp"

namespace cudaprobe {

class Supervisor {
 public:
  // `timeout_seconds` is the user's deadline for one case.
  Supervisor(Report& report, std::optional<double> timeout_seconds);

  // Every visible GPU. Also records the driver in the report. Throws the diagnosis when there is none.
  std::vector<DeviceInfo> discover();

  // Adds each case's result to the report as it finishes.
  void run(const DeviceInfo& device, const Plan& plan);

  // From now on, `run` passes over groups that have none of these ids. A group runs whole or not at all, so that its
  // cases are measured as they were the first time.
  void run_only(std::set<std::string> ids) { wanted_ids_ = std::move(ids); }

  // The results of one group, which are not recorded.
  std::vector<Result> measure(const DeviceInfo& device, const CaseGroup& group);

  // Adds the result to the report, in place of an earlier one with its id and device.
  void record(Result result);

  // A worker with a context on this GPU: the last one if it is still sound, or else a new one.
  Worker& worker_on(const DeviceInfo& device);

  // From now on, `prepare` runs before a worker's next request, and again on each worker that replaces it.
  void prepare_workers(std::function<void(Worker&)> prepare);

  // Ends the worker, so that nothing of ours holds a GPU open.
  void release_gpu();

  double case_timeout_seconds() const;
  // For starting the driver or a context, which a short --timeout must not cut off.
  double startup_timeout_seconds() const;

  Report& report() { return *report_; }
  ProgressBar& progress() { return progress_; }

 private:
  template <class Request>
  typename Request::Reply start_up(const Request& request, const char* step);

  Report* report_;
  std::optional<double> timeout_seconds_;
  ProgressBar progress_;
  std::function<void(Worker&)> prepare_;
  bool is_prepared_ = false;
  std::unique_ptr<Worker> worker_;
  std::optional<int64_t> open_device_;
  std::optional<std::set<std::string>> wanted_ids_;
};

// A measurement with its options chosen, ready to run on each selected GPU.
using Probe = std::function<void(Supervisor&, const DeviceInfo&)>;

}  // namespace cudaprobe
