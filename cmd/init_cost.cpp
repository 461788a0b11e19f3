#include "probes/init_cost.hpp"

#include "cmd/probes.hpp"

namespace cudaprobe {

ProbeCommand init_cost_command() {
  return {"init-cost", "Where CUDA's start-up time goes; with --all, what changes it",
          [](CLI::App& /*command*/, Invocation& invocation) -> std::function<void()> {
            return [&invocation] { run_probes(invocation, {init_cost_probe({.comparisons = invocation.output.all})}); };
          },
          [](Depth depth) {
            return init_cost_probe(depth == Depth::shortened
                                       ? InitCostOptions{.budget_seconds = 2}
                                       : InitCostOptions{.comparisons = depth == Depth::everything});
          }};
}

}  // namespace cudaprobe
