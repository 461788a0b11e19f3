#include "cmd/probe_commands.hpp"

#include "cmd/flags.hpp"
#include "cmd/gate_flags.hpp"

#include "app/catalog.hpp"
#include "judge/live_run.hpp"

namespace cudaprobe {
namespace {

void run_gated(const std::string& command, const std::function<void()>& action, Invocation& invocation) {
  protect_gate_files(invocation);
  invocation.gate = load_gate(invocation.gate_flags);
  if (invocation.gate) {
    invocation.gate->asks_for_every_gpu = invocation.run.devices && invocation.run.devices->is_all();
    check_gate(*invocation.gate, find_probe(command) == nullptr ? probe_names() : std::vector{command});
  }
  action();
  // A dry run never reaches run_measurements, and must not slip past the gate for that.
  if (invocation.gate && !invocation.report.comparison) {
    deliver_comparison(compare_live_run(*invocation.gate, invocation.report, nullptr, probe_criteria()), invocation);
  }
}

void add_measuring_command(CLI::App& app, Invocation& invocation, const std::string& name, const std::string& summary,
                           Action (*add_own_flags)(CLI::App&, Invocation&)) {
  const auto action = std::make_shared<Action>();
  CLI::App& command = add_command(app, invocation, name, summary,
                                  [name, action, &invocation] { run_gated(name, *action, invocation); });
  *action = add_own_flags(command, invocation);
  // A probe with another default has added them itself.
  if (command.get_option_no_throw("--device") == nullptr) add_gpu_flags(command, invocation, "0");
  add_gate_flags(command, invocation);
  add_output_flags(command, invocation);
}

}  // namespace

void add_probe_commands(CLI::App& app, Invocation& invocation) {
  auto probe = all_probes().begin();
#define CUDAPROBE_PROBE(id)                                                              \
  add_measuring_command(app, invocation, probe->name, probe->summary, add_##id##_flags); \
  ++probe;
#include "probes/registry/list.def"
#undef CUDAPROBE_PROBE
  add_measuring_command(app, invocation, "bench", "Whether this GPU is as fast as it should be, in a short run",
                        add_bench_flags);
}

void run_measurements(Invocation& invocation, std::vector<Measurement> measurements,
                      std::vector<Measurement> concurrent) {
  Report& report = invocation.report;
  const OpenChannel start_worker = [&invocation](std::map<std::string, std::string> variables) {
    variables.insert(invocation.run.worker_variables.begin(), invocation.run.worker_variables.end());
    return start_worker_process(variables);
  };
  run_live(
      {std::move(measurements), invocation.run.devices.value_or(DeviceSelection("0")), invocation.run.timeout_seconds,
       invocation.gate ? &*invocation.gate : nullptr, start_worker, std::move(concurrent)},
      probe_criteria(), report);
  if (report.comparison) deliver_comparison(*report.comparison, invocation);
}

}  // namespace cudaprobe
