#include "probes/memcpy.hpp"

#include "cmd/flags.hpp"
#include "cmd/probes.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

Probe memcpy_probe(const MemcpyOptions& options) {
  return planned_probe([options](const DeviceInfo& device) { return plan_memcpy(options, device); });
}

std::function<void()> add_memcpy_flags(CLI::App& command, Invocation& invocation) {
  const auto options = std::make_shared<MemcpyOptions>();
  add_list(command, "--memory",
           join(memcpy_memory_kinds(), ", ") + " (default: the first four and device). managed moves by page faults",
           [options](const std::string& text) { options->memories = parse_choices(text, memcpy_memory_kinds()); });
  add_list(command, "--direction",
           join(memcpy_directions(), ", ") + " (default: those of the first three that suit --memory)",
           [options](const std::string& text) { options->directions = parse_choices(text, memcpy_directions()); });
  add_list(command, "--size", "Sizes such as 64MiB, or a doubling range such as 1KiB..1GiB (default 4 KiB to 256 MiB)",
           [options](const std::string& text) { options->sizes = parse_size_list(text); });
  add_list(command, "--pattern", join(memcpy_patterns(), ", ") + ", in place of the size sweep",
           [options](const std::string& text) { options->patterns = parse_choices(text, memcpy_patterns()); });
  return [options, &invocation] {
    options->everything = invocation.output.all;
    check_memcpy_options(*options);
    run_probes(invocation, {memcpy_probe(*options)});
  };
}

Probe memcpy_for_bench(Depth depth) {
  return memcpy_probe(depth == Depth::shortened ? MemcpyOptions{.sizes = {4 << 10, 1 << 20, 256 << 20}}
                                                : MemcpyOptions{.everything = depth == Depth::everything});
}

}  // namespace

ProbeCommand memcpy_command() {
  return {"memcpy", "How fast transfers go, by kind of memory and size", add_memcpy_flags, memcpy_for_bench};
}

}  // namespace cudaprobe
