#include <fmt/format.h>

#include <filesystem>

#include "base/parse.hpp"
#include "base/text.hpp"
#include "cmd/flags.hpp"
#include "cmd/probe_commands.hpp"
#include "cmd/program_flags.hpp"
#include "cmd/sweep_file.hpp"
#include "probes/sweep/builtin.hpp"
#include "probes/sweep/kernel_table.hpp"
#include "tune/search/search.hpp"

namespace cudaprobe {
namespace {

struct SweepFlags {
  std::string kernel;
  bool list = false;
  bool explain = false;
  SweepShapes shapes;
};

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const KernelDescription& kernel : builtin_kernels()) names.push_back(kernel.name);
  return names;
}

std::string kernel_advice() {
  return fmt::format("Give -- and a program, a .cu, .ptx or .cubin file or a capture, or choose {}.",
                     join_words(builtin_names(), "or"));
}

std::vector<Shape> parse_sizes(const std::string& text) {
  std::vector<Shape> sizes;
  const auto add = [&](const Shape& size) {
    if (std::ranges::find(sizes, size) == sizes.end()) sizes.push_back(size);
  };
  for (const std::string& item : parse_list(text)) {
    if (item.find("..") == std::string::npos) {
      add(parse_shape(item));
      continue;
    }
    for (const int64_t size : parse_size_list(item)) add({size});
  }
  return sizes;
}

void run_sweep_command(SweepFlags& flags, const FileSweepCommand& file, Invocation& invocation) {
  if (flags.list) {
    invocation.report.catalogue = KernelCatalogue{builtin_kernels()};
    return;
  }
  if (!invocation.program.empty()) {
    if (!flags.kernel.empty()) {
      throw usage_error(fmt::format("sweep takes {} or a program, and not both", flags.kernel),
                        "To name one of the program's kernels, give --kernel.");
    }
    return file.run_program(flags.shapes);
  }
  if (flags.kernel.empty()) throw usage_error("sweep needs a kernel", kernel_advice());
  if (!is_builtin_kernel(flags.kernel)) {
    std::error_code ignored;
    const bool is_path = flags.kernel.find_first_of("./") != std::string::npos || flags.kernel == "-";
    if (is_path || std::filesystem::exists(flags.kernel, ignored)) return file.run(flags.kernel, flags.shapes);
    throw usage_error(fmt::format("'{}' is not a built-in kernel or a file", flags.kernel), kernel_advice());
  }
  if (const auto flag = file.flag_given()) {
    throw usage_error(fmt::format("{} applies to a file, and {} is a built-in kernel", *flag, flags.kernel));
  }
  SweepOptions options{.warm_cache = flags.shapes.warm_cache, .explain = flags.shapes.explain};
  for (const Formula& block : flags.shapes.blocks) {
    const Dim3 extents = for_flag("--block", [&] { return block.extents({}); });
    if (std::ranges::find(options.blocks, extents) == options.blocks.end()) options.blocks.push_back(extents);
  }
  const std::vector<Shape>& sizes = flags.shapes.sizes;
  if (sizes.size() > 1 && is_study_name(flags.kernel)) throw usage_error(flags.kernel + " takes one --size");
  std::vector<Measurement> measurements;
  for (size_t i = 0; i < std::max<size_t>(1, sizes.size()); ++i) {
    if (!sizes.empty()) options.size = sizes[i];
    check_builtin_options(flags.kernel, options);
    measurements.push_back(builtin_sweep_measurement(flags.kernel, options));
  }
  run_measurements(invocation, std::move(measurements));
}

}  // namespace

Action add_sweep_flags(CLI::App& command, Invocation& invocation) {
  add_examples(command, {"sweep -- ./app input.dat", "sweep saxpy.cu --size 1e7",
                         "sweep blur.cu --size 4096x4096 --block-macros BLOCK_X,BLOCK_Y", "sweep transpose --explain"});
  invocation.everyday_options["sweep"] = {"--list",   "--size",    "--block", "--explain", "--kernel",
                                          "--define", "--include", "--arg",   "--against", "--dry-run",
                                          "--device", "--output",  "--json",  "--baseline"};
  const auto flags = std::make_shared<SweepFlags>();
  offer(command.add_option("KERNEL", flags->kernel, "A .cu, .ptx or .cubin file, a capture, or a built-in kernel"),
        builtin_names());
  add_program_argument(command, "Or a program and its arguments, whose kernels are captured");
  command.add_flag("--list", flags->list, "Describe the built-in kernels");
  add_value(command, "--size", "LIST", "Elements, as N, WxH or WxHxD; each of several gets a winner",
            [flags](const std::string& text) { flags->shapes.sizes = parse_sizes(text); });
  add_list(command, "--block", "Blocks such as 64,128 or 32..1024 or 16x16,32x8, or formulas",
           [flags](const std::string& text) { flags->shapes.blocks = parse_block_formulas(text); });
  add_value(command, "--cache", "STATE", "cold or warm: L2 at the start of each run (default cold)",
            [flags](const std::string& text) {
              if (text != "cold" && text != "warm") throw usage_error(fmt::format("'{}' is not cold or warm", text));
              flags->shapes.warm_cache = text == "warm";
            });
  command.add_flag("--explain", flags->explain, "Read hardware counters, and say what limits the kernel");
  return [flags, file = add_file_sweep_flags(command, invocation), &invocation] {
    if (flags->explain) flags->shapes.explain = invocation.output.all ? Explain::every_row : Explain::winner;
    run_sweep_command(*flags, file, invocation);
  };
}

}  // namespace cudaprobe
