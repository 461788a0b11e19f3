#include "cmd/probes.hpp"

#include "analysis/conclusions.hpp"
#include "cmd/bench.hpp"
#include "cmd/flags.hpp"
#include "io/host.hpp"

namespace cudaprobe {

const std::vector<ProbeCommand>& probe_commands() {
  // init-cost comes first, while the GPU is as cold as the user left it. matmul comes last: it reaches the power
  // limit, and the clock stays low for a while after.
  static const std::vector<ProbeCommand> commands{init_cost_command(), memcpy_command(), launch_command(),
                                                  memory_command(), sweep_command(), matmul_command()};
  return commands;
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
    CLI::App& command = add_command(app, invocation, probe.name, probe.summary, [action] { (*action)(); });
    *action = probe.add_flags(command, invocation);
    add_gpu_flags(command, invocation, "0");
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
    Supervisor supervisor(report, invocation.run.timeout_seconds);
    select_devices(supervisor, invocation, "0");
    for (const DeviceInfo& device : report.devices) {
      for (const Probe& probe : probes) probe(supervisor, device);
    }
  } catch (const Error&) {
    draw_conclusions(report);
    throw;
  }
  draw_conclusions(report);
}

}  // namespace cudaprobe
