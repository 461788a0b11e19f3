#include "probes/launch.hpp"

#include "cmd/probes.hpp"

namespace cudaprobe {
namespace {

Probe launch_probe(bool /*shortened*/) {
  return planned_probe([](const DeviceInfo& /*device*/) { return plan_launch(); });
}

}  // namespace

ProbeCommand launch_command() {
  return {"launch", "What a kernel launch costs",
          [](CLI::App& /*command*/, Invocation& invocation) -> std::function<void()> {
            return [&invocation] { run_probes(invocation, {launch_probe(false)}); };
          },
          launch_probe};
}

}  // namespace cudaprobe
