#include "cmd/bench.hpp"

#include <algorithm>

#include "cmd/flags.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

std::function<void()> add_bench_flags(CLI::App& command, Invocation& invocation) {
  const auto named = std::make_shared<std::vector<std::string>>();
  command.add_option("PROBE", *named,
                     "Any of " + join_words(probe_names()) + ". One probe alone takes all of its own options");
  return [named, &invocation] {
    const auto chosen = parse_choices(named->empty() ? "all" : join(*named, ","), probe_names());
    const Depth depth = invocation.output.all ? Depth::everything : named->empty() ? Depth::shortened : Depth::usual;
    std::vector<Probe> probes;
    for (const ProbeCommand& probe : probe_commands()) {
      if (std::find(chosen.begin(), chosen.end(), probe.name) != chosen.end()) probes.push_back(probe.for_bench(depth));
    }
    run_probes(invocation, probes);
  };
}

}  // namespace

ProbeCommand bench_command() {
  return {"bench", "The named probes; with none named, a short run of all", add_bench_flags, nullptr};
}

}  // namespace cudaprobe
