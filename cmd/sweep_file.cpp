#include "cmd/sweep_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/parse.hpp"
#include "base/text.hpp"
#include "cmd/flags.hpp"
#include "cmd/probe_commands.hpp"
#include "cmd/program_flags.hpp"
#include "compile/compiler.hpp"
#include "tune/search/file_sweep.hpp"
#include "tune/search/program_sweep.hpp"

namespace cudaprobe {
namespace {

constexpr const char* nvcc_flag_option = "--nvcc-flag";

struct FileFlags {
  FileSweepOptions options;
  CaptureOptions capture;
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

void add_nvcc_flag(CompileOptions& options, const std::string& text) {
  const NvccFlag flag = parse_nvcc_flag(text);
  if (!text.starts_with('-')) throw usage_error(fmt::format("'{}' is not a flag", text));
  if (flag.name == "-dc" || (flag.name == "-rdc" && flag.value == "true")) options.relocatable = true;
  options.flags.push_back(flag);
}

// Nothing for one that makes no difference here.
std::optional<std::string> as_own_flag(const NvccFlag& flag) {
  const std::string value = flag.value.value_or("");
  if (flag.name == "-std") return "--std=" + value;
  if (flag.name == "-isystem") return "--include=" + value;
  if (flag.name == "-use_fast_math") return "--fast-math";
  if (flag.name == "-arch")
    return value == "native" || value.starts_with("all") ? std::nullopt : std::optional("--arch=" + value);
  return fmt::format("{}={}{}", nvcc_flag_option, flag.name, flag.value ? "=" + value : "");
}

std::vector<CLI::Option*> add_compiler_flags(CLI::App& command, FileFlags& flags) {
  FileSweepOptions& to = flags.options;
  return {
      add_value(command, "--kernel", "NAME", "Which kernel, such as scale or 'ops::scale<float,4>'",
                [&to](const std::string& text) { to.kernel = parse_kernel_name(text); }),
      add_repeatable(command, "-D,--define", "NAME=A,B", "A macro; several values are swept",
                     [&to](const std::string& text) { to.macros.push_back(parse_macro_axis(text)); }),
      add_repeatable(command, "--param", "NAME=A,B", "The same for template arguments and formulas, with no macro",
                     [&to](const std::string& text) { to.params.push_back(parse_param_axis(text)); }),
      add_repeatable(command, "--where", "FORMULA", "Keep only the configurations for which it holds",
                     [&to](const std::string& text) { to.conditions.emplace_back(text); }),
      add_value(command, "--block-macros", "X[,Y[,Z]]", "Compile once for each block, with these macros set to it",
                [&to](const std::string& text) { to.block_macros = parse_block_macros(text); }),
      add_repeatable(command, "-I,--include", "FOLDER", "Look for headers here too",
                     [&to](const std::string& text) { to.compile.include_folders.push_back(existing_folder(text)); }),
      add_repeatable(command, "--link", "FILE", "More device code to link with the kernel",
                     [&to](const std::string& text) { to.compile.linked_files.push_back(text); }),
      add_repeatable(command, nvcc_flag_option, "FLAG",
                     "For the compiler. Its usual flags can also be typed as they are",
                     [&to](const std::string& text) { add_nvcc_flag(to.compile, text); }),
      add_repeatable(command, "--std", "STANDARD", "c++11, c++14, c++17 or c++20 (default c++17)",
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
      add_repeatable(command, "--arch", "ARCH", "Such as sm_90 or sm_90a (default: the GPU's)",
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
      add_value(command, "--grid", "FORMULA", "Such as 132, rows or 'dim3(cdiv(w, T), cdiv(h, T))'",
                [&to](const std::string& text) { to.launch.grid = parse_extents_formula(text); }),
      command.add_flag("--cooperative", to.cooperative, "For a cubin that syncs its grid; other files show it"),
      add_value(command, "--shared", "FORMULA", "Bytes of dynamic shared memory for each block",
                [&to](const std::string& text) { to.shared_bytes = parse_count_formula(text); }),
      add_value(command, "--shared-per-thread", "BYTES", "And this much more for each thread",
                [&to](const std::string& text) { to.shared_bytes_per_thread = parse_bytes_or_zero(text); }),
  };
}

std::vector<CLI::Option*> add_judging_flags(CLI::App& command, FileFlags& flags) {
  FileSweepOptions& to = flags.options;
  return {
      add_repeatable(command, "--expect", "POS=@FILE", "The right output, as a .npy (default: what most blocks give)",
                     [&to](const std::string& text) { to.values.expectations.push_back(parse_assignment(text)); }),
      add_value(command, "--against", "KERNEL|FILE", "Another version: the right output, and the time to beat",
                [&to](const std::string& text) {
                  if (trim(text).empty()) throw usage_error("it needs a kernel or a file");
                  to.against = text;
                }),
      add_list(command, "--against-block", "Its blocks, where they differ",
               [&to](const std::string& text) { to.against_launch.blocks = parse_block_formulas(text); }),
      add_value(command, "--against-grid", "FORMULA", "Its grid, where that differs",
                [&to](const std::string& text) { to.against_launch.grid = parse_extents_formula(text); }),
      add_repeatable(command, "--check", "POS=HOW", "Compare a buffer by its sum, max or min, or ignore it",
                     [&to](const std::string& text) { to.values.checks.push_back(parse_output_check(text)); }),
      add_value(command, "--rtol", "NUMBER", "How far floats may differ (default 1.2e-4 for f32)",
                [&to](const std::string& text) {
                  to.relative_tolerance = to_number(text);
                  if (to.relative_tolerance < 0 || to.relative_tolerance >= 1) {
                    throw usage_error(fmt::format("'{}' is not a number from 0 to below 1", text));
                  }
                }),
      command.add_flag("--no-verify", flags.no_verify, "Compare no outputs, and rank them all as unchecked"),
      add_value(command, "--bytes", "FORMULA", "Read plus written by one launch, to show GB/s",
                [&to](const std::string& text) { to.bytes = parse_count_formula(text); }),
      add_value(command, "--flops", "FORMULA", "Operations in one launch, to show TFLOP/s",
                [&to](const std::string& text) { to.flops = parse_count_formula(text); }),
  };
}

std::vector<CLI::Option*> add_program_flags(CLI::App& command, FileFlags& flags) {
  std::vector<CLI::Option*> options = add_capture_flags(command, flags.capture);
  options.push_back(add_value(command, "--source", "FILE", "The kernel's source, to rebuild it with other blocks",
                              [&flags](const std::string& text) { flags.options.source = text; }));
  options.push_back(add_value(command, "--from", "FILE", "A capture, whose inputs and output this source is given",
                              [&flags](const std::string& text) { flags.options.from = text; }));
  return options;
}

void run_program_sweep(FileFlags& flags, Invocation& invocation) {
  if (flags.options.from) throw usage_error("--from goes with a source file, and not with a program");
  flags.capture.command = invocation.program;
  flags.capture.pattern = flags.options.kernel;
  ProgramSweep sweep(flags.capture, flags.options, invocation.report);
  if (sweep.is_empty()) return;
  if (!invocation.run.devices) invocation.run.devices = sweep.programs_gpu();
  invocation.run.worker_variables = sweep.worker_variables();
  run_measurements(invocation, {[&](Supervisor& supervisor, const DeviceInfo& device) {
                     sweep.run(supervisor, device, flags.dry_run);
                   }});
  if (lacks_winner(invocation.report)) invocation.verdict_against = true;
}

void run_file_sweep(const FileFlags& flags, Invocation& invocation) {
  if (flags.capture.launch || flags.capture.most_bytes != CaptureOptions{}.most_bytes) {
    throw usage_error("--launch and --max-size apply to a program, as in 'cudaprobe sweep --launch 5 -- ./app'");
  }
  FileSweep sweep(flags.options);
  invocation.run.worker_variables = sweep.worker_variables();
  Report& report = invocation.report;
  if (flags.dry_run && sweep.knows_architecture()) return sweep.dry_run(report, nullptr);
  try {
    run_measurements(invocation, {[&](Supervisor& supervisor, const DeviceInfo& device) {
                       flags.dry_run ? sweep.dry_run(supervisor.report(), &device) : sweep.run(supervisor, device);
                     }});
    if (lacks_winner(report)) invocation.verdict_against = true;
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
  add_group("Capturing a program", add_program_flags(command, *flags));
  add_group("Compiling a file", add_compiler_flags(command, *flags));
  add_group("Launching its kernel", add_kernel_launch_flags(command, flags->options));
  add_group("Judging it", add_judging_flags(command, *flags));
  const auto flag_given = [flags] { return flags->last_given; };
  const auto complete = [flags](const SweepShapes& shapes) {
    flags->options.sizes = shapes.sizes;
    flags->options.launch.blocks = shapes.blocks;
    flags->options.warm_cache = shapes.warm_cache;
    flags->options.explain = shapes.explain;
    flags->options.compile.cache = BuildCache::of_user();
    flags->options.verify = !flags->no_verify;
  };
  return {flag_given,
          [=, &invocation](const std::string& path, const SweepShapes& shapes) {
            complete(shapes);
            flags->options.path = path;
            run_file_sweep(*flags, invocation);
          },
          [=, &invocation](const SweepShapes& shapes) {
            complete(shapes);
            run_program_sweep(*flags, invocation);
          }};
}

std::vector<std::string> translate_nvcc_flags(const CLI::App& command, const std::vector<std::string>& words) {
  if (command.get_option_no_throw(nvcc_flag_option) == nullptr) return words;
  std::vector<std::string> translated;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_flag = name.size() > 1 && name[0] == '-';
    const bool value_follows = name == *word && word + 1 != words.end();
    const CLI::Option* const own = is_flag ? command.get_option_no_throw(name) : nullptr;
    const auto takes_value = nvcc_flag_takes_value(name);
    // An unknown long flag is more likely a slip, and -DN=1 or -qv is ours.
    const bool is_other = is_flag && name[1] != '-' && name.size() > 2 &&
                          std::isalpha(static_cast<unsigned char>(name[1])) != 0 &&
                          command.get_option_no_throw(name.substr(0, 2)) == nullptr;
    if (own != nullptr || (!takes_value && !is_other)) {
      translated.push_back(*word);
      if (own != nullptr && own->get_items_expected_max() > 0 && value_follows) translated.push_back(*++word);
      continue;
    }
    const NvccFlag flag = parse_nvcc_flag(takes_value == true && value_follows ? name + "=" + *++word : *word);
    if (const auto own_flag = as_own_flag(flag)) translated.push_back(*own_flag);
  }
  return translated;
}

}  // namespace cudaprobe
