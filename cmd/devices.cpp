#include "cmd/flags.hpp"
#include "cmd/probes.hpp"

namespace cudaprobe {

void add_devices_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command =
      add_command(app, invocation, "devices", "What is in this machine, with its limits and peaks", [&] {
        Supervisor supervisor(invocation.report, invocation.run.timeout_seconds);
        select_devices(supervisor, invocation, "all");
      });
  add_gpu_flags(command, invocation, "all");
  add_output_flags(command, invocation);
}

}  // namespace cudaprobe
