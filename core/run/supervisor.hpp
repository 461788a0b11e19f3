// Runs plans on workers and collects the results in a report. A worker that faults or misses its deadline costs one
// case; a new worker takes the rest.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/terminal.hpp"
#include "model/report.hpp"
#include "run/case.hpp"
#include "run/channel.hpp"
#include "run/selection.hpp"
#include "run/worker.hpp"

namespace cudaprobe {

class Supervisor;

// A probe with its options chosen, ready to run on each selected GPU.
using Measurement = std::function<void(Supervisor&, const DeviceInfo&)>;

class Supervisor {
 public:
  // `timeout_seconds` is the user's deadline for one case.
  Supervisor(Report& report, std::optional<double> timeout_seconds, OpenChannel open_channel = start_worker_process);

  // Every visible GPU. Also records the driver in the report. Throws the diagnosis when there is none.
  std::vector<DeviceInfo> discover();
  // Lists those that are selected in the report.
  void select(const DeviceSelection& selection);

  // Adds each case's result to the report as it finishes.
  void run(const DeviceInfo& device, const Plan& plan);

  // Does the work for all these GPUs at the same time, each with a thread, a supervisor and a worker of its own. When
  // all have ended, it adds their results and findings to the report in the GPUs' order, and throws the first error.
  void on_each_at_once(const std::vector<DeviceInfo>& devices, const Measurement& work);

  // From now on, `run` passes over groups that have none of these ids. A group runs whole or not at all, so that its
  // cases are measured as they were the first time.
  void run_only(std::set<std::string> ids) { wanted_ids_ = std::move(ids); }
  // For a measurement that does not go through `run`.
  bool wants(const std::string& id) const { return !wanted_ids_ || wanted_ids_->contains(id); }

  // The results of one group, which are not recorded. A crash that no case repeats alone becomes a finding.
  std::vector<Result> measure(const DeviceInfo& device, const CaseGroup& group);

  // Adds the result to the report, in place of an earlier one for the same case.
  void record(Result result);

  // A worker with a context on this GPU: the last one if it is still sound, or else a new one.
  Worker& worker_on(const DeviceInfo& device);

  // A worker of the caller's own, which has not touched CUDA.
  std::unique_ptr<Worker> start_worker(const std::map<std::string, std::string>& variables = {}) const;

  // Makes such a worker, which has since opened this GPU, the one that `worker_on` gives.
  void adopt(std::unique_ptr<Worker> worker, const DeviceInfo& device);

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
  Supervisor(const Supervisor& parent, Report& report, bool shows_progress);

  template <class Request>
  typename Request::Reply start_up(const Request& request, const char* step);

  std::vector<Result> measure_singly(const DeviceInfo& device, const CaseGroup& group, const CaseFailure& together);

  Report* report_;
  OpenChannel open_channel_;
  std::optional<double> timeout_seconds_;
  ProgressBar progress_;
  std::function<void(Worker&)> prepare_;
  bool is_prepared_ = false;
  std::unique_ptr<Worker> worker_;
  std::optional<int64_t> open_device_;
  std::optional<std::set<std::string>> wanted_ids_;
};

// Runs the plan that `plan` makes for each GPU.
Measurement planned_measurement(std::function<Plan(const DeviceInfo&)> plan);

}  // namespace cudaprobe
