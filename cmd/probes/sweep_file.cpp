#include "cmd/probes/sweep_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cmd/flags.hpp"
#include "cmd/probe_commands.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/compiler.hpp"
#include "probes/sweep/file/file_sweep.hpp"

namespace cudaprobe {
namespace {

struct FileFlags {
  FileSweepOptions options;
  bool dry_run = false;
  bool no_verify = false;
  std::optional<std::string> last_given;
};

int64_t parse_bytes_or_zero(const std::string& text) { return trim(text) == "0" ? 0 : parse_size(text); }

std::string parse_standard(const std::string& text) {
  const std::string year = text.starts_with("c++") ? text.substr(3) : text;
  return "c++" + parse_choices(year, {"11", "14", "17", "20"}).back();
}

std::string existing_folder(const std::string& text) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(text, ignored)) throw input_error(fmt::format("'{}' is not a folder", text));
  return text;
}

std::vector<CLI::Option*> add_compiler_flags(CLI::App& command, FileFlags& flags) {
  FileSweepOptions& to = flags.options;
  return {
      add_value(command, "--kernel", "NAME", "Which kernel, such as scale or 'ops::scale<float,4>'",
                [&to](const std::string& text) {
                  if (trim(text).empty() || printable(text) != text)
                    throw usage_error(fmt::format("'{}' is not a name", text));
                  to.kernel = trim(text);
                }),
      add_repeatable(command, "-D,--define", "NAME=A,B", "A macro; several values are swept",
                     [&to](const std::string& text) { to.macros.push_back(parse_macro_axis(text)); }),
      add_value(command, "--block-macros", "X[,Y[,Z]]", "Compile once for each block, with these macros set to it",
                [&to](const std::string& text) { to.block_macros = parse_block_macros(text); }),
      add_repeatable(command, "-I,--include", "FOLDER", "Look for headers here too",
                     [&to](const std::string& text) { to.compile.include_folders.push_back(existing_folder(text)); }),
      add_value(command, "--std", "STANDARD", "c++11, c++14, c++17 or c++20 (default c++17)",
                [&to](const std::string& text) { to.compile.standard = parse_standard(text); }),
      command.add_flag("--fast-math", to.compile.fast_math, "Compile with --use_fast_math"),
      add_value(command, "--compiler", "NAME", "nvrtc or nvcc (default: NVRTC where it can)",
                [&to](const std::string& text) {
                  if (text != "nvrtc" && text != "nvcc")
                    throw usage_error(fmt::format("'{}' is not nvrtc or nvcc", text));
                  to.compile.compiler = text == "nvcc" ? CompilerKind::nvcc : CompilerKind::nvrtc;
                }),
      add_value(command, "--compile-timeout", "SECONDS", "Deadline for one compilation (default 120)",
                [&to](const std::string& text) { to.compile.timeout_seconds = parse_seconds(text); }),
      add_value(command, "--arch", "ARCH", "Such as sm_90 or sm_90a (default: the GPU's)",
                [&to](const std::string& text) { to.architecture = parse_architecture(text); }),
      command.add_flag("--dry-run", flags.dry_run, "Compile and show the plan; with --arch, no GPU is needed"),
  };
}

std::vector<CLI::Option*> add_kernel_launch_flags(CLI::App& command, FileSweepOptions& to) {
  return {
      add_repeatable(command, "--arg", "POS=VALUE",
                     "A parameter, by position from 0 or by name: 7, zeros:256, 0..9, @x.npy",
                     [&to](const std::string& text) { to.values.arguments.push_back(parse_assignment(text)); }),
      add_repeatable(command, "--symbol", "NAME=VALUE", "A __constant__ or __device__ variable",
                     [&to](const std::string& text) { to.values.symbols.push_back(parse_assignment(text)); }),
      add_value(command, "--items-per-thread", "K", "Divides the grid: 4, 2x8, or a macro's name",
                [&to](const std::string& text) { to.items_per_thread = parse_items_per_thread(text); }),
      add_value(command, "--grid", "BLOCKS", "A fixed grid, as N, WxH or WxHxD",
                [&to](const std::string& text) { to.grid = parse_shape(text); }),
      add_value(command, "--shared", "BYTES", "Dynamic shared memory for each block",
                [&to](const std::string& text) { to.shared_bytes = parse_bytes_or_zero(text); }),
      add_value(command, "--shared-per-thread", "BYTES", "And this much more for each thread",
                [&to](const std::string& text) { to.shared_bytes_per_thread = parse_bytes_or_zero(text); }),
  };
}

std::vector<CLI::Option*> add_judging_flags(CLI::App& command, FileFlags& flags) {
  FileSweepOptions& to = flags.options;
  return {
      add_repeatable(command, "--expect", "POS=@FILE", "The right output, as a .npy (default: the largest agreement)",
                     [&to](const std::string& text) { to.values.expectations.push_back(parse_assignment(text)); }),
      add_value(command, "--rtol", "NUMBER", "How far floats may differ (default 1.2e-4 for f32)",
                [&to](const std::string& text) {
                  to.relative_tolerance = to_number(text);
                  if (to.relative_tolerance < 0 || to.relative_tolerance >= 1) {
                    throw usage_error(fmt::format("'{}' is not a number from 0 to below 1", text));
                  }
                }),
      command.add_flag("--no-verify", flags.no_verify, "Rank outputs that rightly depend on the block, as unchecked"),
      add_value(command, "--bytes", "BYTES", "Read plus written by one launch, to show GB/s",
                [&to](const std::string& text) { to.work.bytes = parse_size(text); }),
      add_value(command, "--flops", "COUNT", "Operations in one launch, to show TFLOP/s",
                [&to](const std::string& text) { to.work.flops = parse_size(text); }),
  };
}

void run_file_sweep(const FileFlags& flags, Invocation& invocation) {
  FileSweep sweep(flags.options);
  Report& report = invocation.report;
  if (flags.dry_run && sweep.knows_architecture()) return sweep.dry_run(report, nullptr);
  try {
    run_measurements(invocation, {[&](Supervisor& supervisor, const DeviceInfo& device) {
                       flags.dry_run ? sweep.dry_run(supervisor.report(), &device) : sweep.run(supervisor, device);
                     }});
  } catch (const Error& error) {
    if (error.category() != ErrorCategory::gpu || !report.devices.empty()) throw;
    // A mistake in the input comes first, also where there is no GPU to compile for.
    sweep.check_input();
    throw gpu_error(
        {error.info().code, error.what(),
         trim(error.info().advice.value_or("") + " Without a GPU, --dry-run --arch sm_90 shows the plan.")});
  }
}

}  // namespace

FileSweepCommand add_file_sweep_flags(CLI::App& command, Invocation& invocation) {
  const auto flags = std::make_shared<FileFlags>();
  const auto add_group = [&](const char* title, const std::vector<CLI::Option*>& options) {
    for (CLI::Option* option : options) {
      option->group(title)->each([flags, name = option->get_name()](const std::string&) { flags->last_given = name; });
    }
  };
  add_group("Compiling a file", add_compiler_flags(command, *flags));
  add_group("Launching its kernel", add_kernel_launch_flags(command, flags->options));
  add_group("Judging it", add_judging_flags(command, *flags));
  const auto flag_given = [flags] { return flags->last_given; };
  return {flag_given, [flags, &invocation](const std::string& path, const SweepOptions& options) {
            flags->options.path = path;
            flags->options.sweep = options;
            flags->options.verify = !flags->no_verify;
            run_file_sweep(*flags, invocation);
          }};
}

}  // namespace cudaprobe
