#include "cmd/probes.hpp"

#include <fmt/format.h>

#include "analysis/checkup_rules.hpp"
#include "analysis/conclusions.hpp"
#include "cmd/bench.hpp"
#include "cmd/flags.hpp"
#include "cmd/gate_flags.hpp"
#include "cmd/output.hpp"
#include "io/host.hpp"
#include "io/log.hpp"
#include "model/format.hpp"

namespace cudaprobe {
namespace {

// One probe on one GPU, and the positions in the report of the results that it gave.
struct ProbeRun {
  const Probe* probe;
  const DeviceInfo* device;
  size_t first;
  size_t end;
};

std::vector<ProbeRun> measure_once(Invocation& invocation, const std::vector<Probe>& probes) {
  Report& report = invocation.report;
  Supervisor supervisor(report, invocation.run.timeout_seconds);
  select_devices(supervisor, invocation, "0");
  std::vector<ProbeRun> runs;
  std::optional<ErrorInfo> first_error;
  for (const DeviceInfo& device : report.devices) {
    try {
      for (const Probe& probe : probes) {
        const size_t first = report.results.size();
        probe(supervisor, device);
        runs.push_back({&probe, &device, first, report.results.size()});
      }
    } catch (const Error& error) {
      // One bad GPU does not keep the others from their turn.
      const std::string& code = error.info().code;
      if (report.devices.size() == 1 || code == error_code::interrupted || code == error_code::usage ||
          code == error_code::bad_input)
        throw;
      supervisor.release_gpu();
      report.findings.emplace_back(finding_from(error.info())).device = device.index;
      if (!first_error) first_error = error.info();
    }
  }
  if (first_error) throw Error(*first_error);
  return runs;
}

std::vector<Result> measure_again(const Invocation& invocation, const std::vector<ProbeRun>& runs,
                                  const std::vector<size_t>& positions) {
  log::note(fmt::format("measuring {} again in a fresh worker", format_count(positions.size(), "suspect case")));
  Report scratch{.environment = invocation.report.environment, .devices = invocation.report.devices};
  Supervisor supervisor(scratch, invocation.run.timeout_seconds);
  for (const ProbeRun& run : runs) {
    std::set<std::string> ids;
    for (const size_t position : positions) {
      if (position >= run.first && position < run.end) ids.insert(invocation.report.results[position].id);
    }
    if (ids.empty()) continue;
    supervisor.run_only(std::move(ids));
    (*run.probe)(supervisor, *run.device);
  }
  return std::move(scratch.results);
}

void run_gated(const std::string& command, const std::function<void()>& action, Invocation& invocation) {
  const GateFlags& flags = invocation.gate_flags;
  if (flags.baseline_file) {
    // A failed run must not become the next one's baseline.
    protect_judged_files(invocation, {*flags.baseline_file});
  } else if (flags.config_file || !flags.rules.limits.empty()) {
    protect_judged_files(invocation, {});
  }
  invocation.gate = load_gate(flags);
  if (invocation.gate) {
    invocation.gate->asks_for_every_gpu = invocation.run.devices && invocation.run.devices->is_all();
    check_gate(*invocation.gate, find_probe_command(command) == nullptr ? probe_names() : std::vector{command});
  }
  action();
  // A dry run never reaches run_probes, and must not slip past the gate for that.
  if (invocation.gate && !invocation.report.comparison) {
    deliver_comparison(compare_live_run(*invocation.gate, invocation.report, nullptr), invocation);
  }
}

}  // namespace

const std::vector<ProbeCommand>& probe_commands() {
  // init-cost comes first, while the GPU is as cold as the user left it. matmul comes last: it reaches the power
  // limit, and the clock stays low for a while after.
  static const std::vector<ProbeCommand> commands{init_cost_command(), memcpy_command(), launch_command(),
                                                  memory_command(),    sweep_command(),  matmul_command()};
  return commands;
}

std::vector<std::string> probe_names() {
  std::vector<std::string> names;
  for (const ProbeCommand& command : probe_commands()) names.emplace_back(command.name);
  return names;
}

const ProbeCommand* find_probe_command(const std::string& name) {
  for (const ProbeCommand& command : probe_commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

void add_probe_commands(CLI::App& app, Invocation& invocation) {
  std::vector<ProbeCommand> commands = probe_commands();
  commands.push_back(bench_command());
  for (const ProbeCommand& probe : commands) {
    const auto action = std::make_shared<std::function<void()>>();
    CLI::App& command = add_command(app, invocation, probe.name, probe.summary,
                                    [name = probe.name, action, &invocation] { run_gated(name, *action, invocation); });
    *action = probe.add_flags(command, invocation);
    add_gpu_flags(command, invocation, "0");
    add_gate_flags(command, invocation);
    add_output_flags(command, invocation);
  }
}

Probe planned_probe(std::function<Plan(const DeviceInfo&)> plan) {
  return [plan = std::move(plan)](Supervisor& supervisor, const DeviceInfo& device) {
    supervisor.run(device, plan(device));
  };
}

void select_devices(Supervisor& supervisor, Invocation& invocation, const std::string& default_device) {
  const DeviceSelection selection = invocation.run.devices.value_or(DeviceSelection(default_device));
  invocation.report.devices = selection.choose(supervisor.discover(), launcher_local_rank());
}

void run_probes(Invocation& invocation, const std::vector<Probe>& probes) {
  Report& report = invocation.report;
  try {
    const std::vector<ProbeRun> runs = measure_once(invocation, probes);
    if (invocation.gate) {
      const auto remeasure = [&](const std::vector<size_t>& at) { return measure_again(invocation, runs, at); };
      deliver_comparison(compare_live_run(*invocation.gate, report, remeasure), invocation);
    }
  } catch (const Error&) {
    draw_conclusions(report);
    throw;
  }
  draw_conclusions(report);
}

}  // namespace cudaprobe
