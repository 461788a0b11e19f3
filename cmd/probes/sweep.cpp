#include <fmt/format.h>

#include <filesystem>

#include "cmd/flags.hpp"
#include "cmd/probe_commands.hpp"
#include "cmd/probes/sweep_file.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "probes/sweep/builtin/builtin.hpp"

namespace cudaprobe {
namespace {

struct SweepFlags {
  std::string kernel;
  bool list = false;
  SweepOptions options;
};

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const KernelDescription& kernel : builtin_kernels()) names.push_back(kernel.name);
  return names;
}

std::string kernel_advice() {
  return fmt::format("Give a .cu, .ptx or .cubin file, or choose {}.", join_words(builtin_names(), "or"));
}

void run_sweep_command(const SweepFlags& flags, const FileSweepCommand& file, Invocation& invocation) {
  if (flags.list) {
    invocation.report.catalogue = KernelCatalogue{builtin_kernels()};
    return;
  }
  if (flags.kernel.empty()) throw usage_error("sweep needs a kernel", kernel_advice());
  if (!is_builtin_kernel(flags.kernel)) {
    std::error_code ignored;
    const bool is_path = flags.kernel.find_first_of("./") != std::string::npos || flags.kernel == "-";
    if (is_path || std::filesystem::exists(flags.kernel, ignored)) return file.run(flags.kernel, flags.options);
    throw usage_error(fmt::format("'{}' is not a built-in kernel or a file", flags.kernel), kernel_advice());
  }
  if (const auto flag = file.flag_given()) {
    throw usage_error(fmt::format("{} applies to a file, and {} is a built-in kernel", *flag, flags.kernel));
  }
  check_builtin_options(flags.kernel, flags.options);
  run_measurements(invocation, {builtin_sweep_measurement(flags.kernel, flags.options)});
}

}  // namespace

Action add_sweep_flags(CLI::App& command, Invocation& invocation) {
  const auto flags = std::make_shared<SweepFlags>();
  offer(command.add_option("KERNEL", flags->kernel, "A .cu, .ptx or .cubin file, or a built-in kernel's name"),
        builtin_names());
  command.add_flag("--list", flags->list, "Describe the built-in kernels");
  add_value(command, "--size", "SIZE", "Elements, as N, WxH or WxHxD",
            [flags](const std::string& text) { flags->options.size = parse_shape(text); });
  add_list(command, "--block", "Blocks such as 64,128 or 32..1024 or 16x16,32x8",
           [flags](const std::string& text) { flags->options.blocks = parse_block_list(text); });
  add_value(command, "--cache", "STATE", "cold or warm: L2 at the start of each run (default cold)",
            [flags](const std::string& text) {
              if (text != "cold" && text != "warm") throw usage_error(fmt::format("'{}' is not cold or warm", text));
              flags->options.warm_cache = text == "warm";
            });
  return [flags, file = add_file_sweep_flags(command, invocation), &invocation] {
    run_sweep_command(*flags, file, invocation);
  };
}

}  // namespace cudaprobe
