#include "probes/memory/memory.hpp"

#include "cmd/flags.hpp"
#include "cmd/probes.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

Probe memory_probe(const MemoryOptions& options) {
  return planned_probe([options](const DeviceInfo& device) { return plan_memory(options, device); });
}

std::function<void()> add_memory_flags(CLI::App& command, Invocation& invocation) {
  const auto options = std::make_shared<MemoryOptions>();
  add_list(command, "--test", join(memory_tests(), ", ") + " (default all)",
           [options](const std::string& text) { options->tests = parse_choices(text, memory_tests()); });
  add_list(command, "--size", "Working sets for latency, such as 1MiB or 4KiB..1GiB (default 8 KiB to four times L2)",
           [options](const std::string& text) { options->sizes = parse_size_list(text); });
  return [options, &invocation] {
    check_memory_options(*options);
    run_probes(invocation, {memory_probe(*options)});
  };
}

Probe memory_for_bench(Depth depth) {
  return memory_probe(depth == Depth::shortened ? MemoryOptions{.tests = {"bandwidth", "latency"}} : MemoryOptions{});
}

}  // namespace

ProbeCommand memory_command() {
  return {"memory", "How fast each level of the GPU's memory is", add_memory_flags, memory_for_bench};
}

}  // namespace cudaprobe
