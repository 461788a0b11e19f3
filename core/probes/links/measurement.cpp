#include "probes/links/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/labels.hpp"
#include "probes/links/params.hpp"
#include "probes/links/requests.hpp"

namespace cudaprobe {
namespace {

// One worker measures every case. One that is lost is replaced, and the new one opens GPUs as they are needed.
class LinkRun {
 public:
  explicit LinkRun(Supervisor& supervisor)
      : supervisor_(&supervisor), machine_{supervisor.report().devices, supervisor.report().topology.value()} {}

  std::optional<Topology> survey() {
    try {
      return worker().ask(TopologyRequest{machine_.devices}, supervisor_->startup_timeout_seconds());
    } catch (const CaseFailure& failure) {
      supervisor_->report().findings.push_back(
          {finding_code::worker_lost, Severity::error,
           fmt::format("Reading the topology ended as {}: {}.", name_of(failure.status()), failure.what()),
           "Look for NVRM or Xid lines in dmesg, and check that nvidia-smi topo -m works."});
      return std::nullopt;
    }
  }

  void measure(Depth depth) {
    std::vector<Case> plan = plan_links(machine_, depth);
    for (const Case& planned : plan) {
      if (planned.result.status != Status::ok) continue;
      buffer_bytes_ = std::max(buffer_bytes_, static_cast<int64_t>(planned.result.work.bytes.value_or(0)));
    }
    std::erase_if(plan, [&](const Case& planned) { return !supervisor_->wants(planned.result.id); });
    for (size_t done = 0; done < plan.size(); ++done) {
      const Result& planned = plan[done].result;
      supervisor_->progress().show(done, plan.size(), result_label(planned));
      supervisor_->record(planned.status == Status::ok ? measure_case(plan[done]) : planned);
    }
    supervisor_->progress().clear();
  }

 private:
  // What a hang or a fault is held against: one GPU, one pair, or no GPU for the copies of all together.
  using Culprit = std::set<int64_t>;

  static Culprit culprit_of(const Result& result) {
    return is_together(result) ? Culprit{} : Culprit{*result.device, result.peer.value_or(*result.device)};
  }

  static Result ended_as(Result result, Status status, std::string reason) {
    set_failure(result, status, std::move(reason));
    return result;
  }

  Worker& worker() {
    if (!worker_ || !worker_->is_sound()) {
      worker_.reset();
      open_.clear();
      worker_ = supervisor_->start_worker();
    }
    return *worker_;
  }

  void open(int64_t index) {
    Worker& current = worker();
    if (open_.contains(index)) return;
    try {
      current.ask(EndpointRequest{machine_.device(index), buffer_bytes_}, supervisor_->startup_timeout_seconds());
      current.protect_mps_clients(machine_.device(index));
      open_.insert(index);
    } catch (const CaseFailure& failure) {
      unusable_[index] = failure.what();
    } catch (const Error& error) {
      if (error.category() != ErrorCategory::gpu || machine_.devices.size() == 1) throw;
      unusable_[index] = error.what();
    }
  }

  std::vector<int64_t> others_in(const Result& result) const {
    if (result.peer) return {*result.peer};
    std::vector<int64_t> others;
    for (const DeviceInfo& device : machine_.devices) {
      if (is_together(result) && device.index != result.device) others.push_back(device.index);
    }
    return others;
  }

  Result measure_case(const Case& planned) {
    const Result& result = planned.result;
    if (const auto stuck = stuck_.find(culprit_of(result)); stuck != stuck_.end()) {
      return ended_as(result, Status::skipped, stuck->second);
    }
    const std::vector<int64_t> others = others_in(result);
    std::vector<int64_t> involved = others;
    involved.push_back(*result.device);
    for (const int64_t index : involved) {
      if (!unusable_.contains(index)) open(index);
      if (!unusable_.contains(index)) continue;
      return ended_as(result, is_together(result) ? Status::skipped : Status::failed,
                      fmt::format("GPU {} is unusable: {}", index, unusable_.at(index)));
    }
    try {
      return worker_->ask(LinkRequest{planned, others}, supervisor_->case_timeout_seconds());
    } catch (const CaseFailure& failure) {
      // Its other cases would each wait as long, or cost another worker.
      if (!worker_->is_sound()) {
        const std::string ending = fmt::format("{} ended as {}", result.name, name_of(failure.status()));
        stuck_[culprit_of(result)] = "not run, since " + ending;
        if (others.empty()) unusable_[*result.device] = "its " + ending;
      }
      return ended_as(result, failure.status(), failure.what());
    }
  }

  Supervisor* supervisor_;
  Machine machine_;
  int64_t buffer_bytes_ = 0;
  std::unique_ptr<Worker> worker_;
  std::set<int64_t> open_;
  std::map<int64_t, std::string> unusable_;
  std::map<Culprit, std::string> stuck_;
};

}  // namespace

Measurement links_measurement(Depth depth) {
  return [depth](Supervisor& supervisor, const DeviceInfo& /*device*/) {
    Report& report = supervisor.report();
    if (report.topology || (depth == Depth::shortened && report.devices.size() == 1)) return;
    Topology& topology = report.topology.emplace(topology_from_devices(report.devices));
    // Its context would be taken for another process's, and would keep ours out in exclusive mode.
    supervisor.release_gpu();
    LinkRun run(supervisor);
    if (auto read = run.survey()) topology = std::move(*read);
    run.measure(depth);
    if (std::ranges::none_of(topology.gpus, [](const GpuTopology& gpu) { return nvlinks_up(gpu) > 0; })) return;
    if (const auto later = run.survey()) note_nvlink_errors(topology, *later);
  };
}

}  // namespace cudaprobe
