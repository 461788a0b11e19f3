#include "cmd/flags.hpp"
#include "cmd/probe_commands.hpp"
#include "probes/init_cost/sampling.hpp"

namespace cudaprobe {

Action add_init_cost_flags(CLI::App& command, Invocation& invocation) {
  add_examples(command, {"init-cost", "init-cost --all"});
  return
      [&invocation] { run_measurements(invocation, {init_cost_measurement({.comparisons = invocation.output.all})}); };
}

}  // namespace cudaprobe
