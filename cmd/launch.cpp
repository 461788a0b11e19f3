#include "probes/launch.hpp"

#include "cmd/flags.hpp"
#include "cmd/probes.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

Probe launch_probe(const Plan& basics, const std::vector<std::string>& patterns) {
  return planned_probe([=](const DeviceInfo& device) {
    Plan plan = basics;
    for (const std::string& pattern : patterns) plan.push_back(plan_launch_pattern(pattern, device));
    return plan;
  });
}

Probe launch_for_bench(Depth depth) {
  return launch_probe(plan_launch(), depth == Depth::everything ? launch_patterns() : std::vector<std::string>{});
}

std::function<void()> add_launch_pattern_flag(CLI::App& command, Invocation& invocation) {
  const auto patterns = std::make_shared<std::vector<std::string>>();
  add_list(command, "--pattern", join(launch_patterns(), ", ") + ", in place of the four usual rows",
           [patterns](const std::string& text) { *patterns = parse_choices(text, launch_patterns()); });
  return [patterns, &invocation] {
    const Depth depth = invocation.output.all ? Depth::everything : Depth::usual;
    run_probes(invocation, {patterns->empty() ? launch_for_bench(depth) : launch_probe({}, *patterns)});
  };
}

}  // namespace

ProbeCommand launch_command() {
  return {"launch", "What a kernel launch costs", add_launch_pattern_flag, launch_for_bench};
}

}  // namespace cudaprobe
