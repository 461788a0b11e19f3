// The list of probes, and how any of them is run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cmd/command.hpp"
#include "run/supervisor.hpp"

namespace cudaprobe {

// How much of a probe `bench` runs: a bare `bench` cuts each short, and --all widens it.
enum class Depth { shortened, usual, everything };

struct ProbeCommand {
  const char* name;
  const char* summary;
  // Adds the probe's own flags, and returns what to do once they are read.
  std::function<void()> (*add_flags)(CLI::App& command, Invocation& invocation);
  Probe (*for_bench)(Depth depth);
};

ProbeCommand init_cost_command();
ProbeCommand memcpy_command();
ProbeCommand launch_command();
ProbeCommand matmul_command();
ProbeCommand memory_command();
ProbeCommand sweep_command();

// In the order in which `bench` runs them.
const std::vector<ProbeCommand>& probe_commands();
std::vector<std::string> probe_names();
const ProbeCommand* find_probe_command(const std::string& name);

// A probe that runs the plan that `plan` makes for each GPU.
Probe planned_probe(std::function<Plan(const DeviceInfo&)> plan);

// Lists the GPUs that -d selects in the report.
void select_devices(Supervisor& supervisor, Invocation& invocation, const std::string& default_device);

// Runs the probes on each selected GPU. The report keeps what finished, with its conclusions, even if this throws.
// Under a gate, a probe with a suspect result is called again with a fresh supervisor.
void run_probes(Invocation& invocation, const std::vector<Probe>& probes);

}  // namespace cudaprobe
