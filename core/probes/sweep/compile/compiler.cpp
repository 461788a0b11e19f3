#include "probes/sweep/compile/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "cuda/toolkit_program.hpp"
#include "io/host.hpp"
#include "io/log.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/nvrtc.hpp"
#include "run/case.hpp"
#include "run/worker.hpp"

namespace cudaprobe {
namespace {

// nvcc hands its arguments to a shell, so it only ever sees paths in a folder whose name needs no quoting.
std::filesystem::path shell_safe_parent() {
  const std::string chosen = environment_variable("TMPDIR").value_or("");
  const bool plain = std::all_of(chosen.begin(), chosen.end(), [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
  });
  return plain && chosen.starts_with('/') ? chosen : "/tmp";
}

bool is_error_line(const std::string& line) {
  return line.find("error") != std::string::npos || line.find("fatal") != std::string::npos;
}

}  // namespace

std::string Compiled::errors() const {
  constexpr size_t most_lines = 30;
  std::vector<std::string> lines;
  for (size_t start = 0; start < log.size();) {
    const std::string line = log.substr(start, log.find('\n', start) - start);
    start += line.size() + 1;
    const bool statistics = line.starts_with("ptxas info") || line.find("bytes stack frame") != std::string::npos;
    if (!trim(line).empty() && !statistics && line.find("detected in the compilation") == std::string::npos) {
      lines.push_back(line);
    }
  }
  // Warnings before the first error would push it out of view.
  const auto is_cause = [](const std::string& line) { return !line.starts_with(' ') && is_error_line(line); };
  if (const auto first = std::find_if(lines.begin(), lines.end(), is_cause); first != lines.end()) {
    lines.erase(lines.begin(), first);
  }
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.emplace_back("...");
  }
  return join(lines, "\n");
}

std::string Compiled::first_error() const {
  const std::string all = errors();
  return all.substr(0, all.find('\n'));
}

std::optional<int64_t> Compiled::spill_bytes(const std::string& symbol) const {
  // "Function properties for NAME\n    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"
  const size_t end = log.find(" bytes spill stores", log.find("Function properties for " + symbol + "\n"));
  if (end == std::string::npos) return std::nullopt;
  const size_t start = log.rfind(' ', end - 1) + 1;
  return to_integer(log.substr(start, end - start));
}

Compiler::Compiler(const KernelFile& file, CompileOptions options, std::string architecture)
    : file_(&file),
      options_(std::move(options)),
      architecture_(std::move(architecture)),
      folder_(shell_safe_parent()),
      // #include "../x.h" is first tried beside our copy of the source, and must find nothing there.
      work_folder_(folder_.path() / "_/_/_/_/_/_/_/_") {
  namespace fs = std::filesystem;
  fs::create_directories(work_folder_);
  std::vector<std::string> folders = options_.include_folders;
  folders.insert(folders.begin(), fs::path(file.path).has_parent_path() ? fs::path(file.path).parent_path() : ".");
  for (const std::string& folder : folders) {
    const fs::path link = folder_.path() / fmt::format("include-{}-", include_links_.size());
    fs::create_directory_symlink(fs::absolute(folder), link);
    include_links_.emplace_back(link, folder);
  }
}

Compiler::~Compiler() = default;

CompilerOutput Compiler::run_nvrtc(std::unique_ptr<Worker>& worker, const std::string& input,
                                   const std::string& output) const {
  NvrtcRequest request{input, output, {"-arch=" + architecture_, "-std=" + options_.standard, "--ptxas-options=-v"}};
  if (options_.fast_math) request.options.emplace_back("--use_fast_math");
  for (const auto& [link, folder] : include_links_) request.options.push_back("-I" + link);
  // NVRTC's cache would answer without running ptxas, and so without the spill counts.
  const std::map<std::string, std::string> variables{{"CUDA_CACHE_DISABLE", "1"}};
  if (!worker || !worker->is_sound()) worker = std::make_unique<Worker>(start_worker_process(variables));
  return worker->ask(request, options_.timeout_seconds);
}

CompilerOutput Compiler::run_nvcc(const std::string& input, const std::string& output) const {
  if (file_->kind == KernelFile::Kind::ptx)
    return run_tool("ptxas", {"-arch=" + architecture_, "-v", input, "-o", output});
  std::vector<std::string> arguments{"-cubin",
                                     "-arch=" + architecture_,
                                     "-std=" + options_.standard,
                                     "-Xptxas=-v",
                                     "--expt-relaxed-constexpr",
                                     "--extended-lambda",
                                     input,
                                     "-o",
                                     output,
                                     "-Xcompiler=-iquote," + include_links_.front().first};
  if (options_.fast_math) arguments.emplace_back("--use_fast_math");
  for (size_t i = 1; i < include_links_.size(); ++i) arguments.push_back("-I" + include_links_[i].first);
  return run_tool("nvcc", std::move(arguments));
}

CompilerOutput Compiler::run_tool(const std::string& name, std::vector<std::string> arguments) const {
  return run_toolkit_program(name, std::move(arguments), folder_.path(), options_.timeout_seconds);
}

Compiled Compiler::compile_on(std::unique_ptr<Worker>& worker, const Questions& questions) {
  using Kind = KernelFile::Kind;
  const std::string stem = work_folder_ / fmt::format("cudaprobe{}", compilations_++);
  const bool is_source = file_->kind == Kind::source;
  Compiled compiled{.cubin_path = stem + ".cubin"};
  const std::string input = is_source ? stem + ".cu" : file_->kind == Kind::ptx ? stem + ".ptx" : compiled.cubin_path;
  write_file_atomically(input, is_source ? wrap_source(*file_, questions) : file_->contents);

  std::optional<CompilerOutput> output;
  if (file_->kind == Kind::cubin) output = {.succeeded = true};
  std::vector<std::string> obstacles;
  for (const CompilerKind kind : {CompilerKind::nvrtc, CompilerKind::nvcc}) {
    const bool wanted = is_source ? options_.compiler.value_or(kind) == kind : kind == CompilerKind::nvcc;
    if (!wanted || (output && output->succeeded)) continue;
    try {
      output = kind == CompilerKind::nvrtc ? run_nvrtc(worker, input, compiled.cubin_path)
                                           : run_nvcc(input, compiled.cubin_path);
      compiled.kind = kind;
      log::debug(fmt::format("compiled with {}: {}", output->compiler, output->succeeded ? "ok" : output->log));
    } catch (const CaseFailure& failure) {
      if (failure.status() == Status::timed_out) {
        return {.status = Status::timed_out, .log = fmt::format("compiling {}", failure.what())};
      }
      obstacles.emplace_back(failure.what());
    }
  }
  if (!output) {
    throw Error(error_code::measurement_failed,
                fmt::format("cannot compile {}: {}", file_->path, join(obstacles, "; ")),
                "Install the CUDA Toolkit, or set CUDA_HOME to it. A .cubin needs no compiler.");
  }
  compiled.compiler = output->compiler;
  compiled.log = replace_all(output->log, input, file_->path);
  for (const auto& [link, folder] : include_links_) compiled.log = replace_all(compiled.log, link, folder);
  if (!output->succeeded) {
    compiled.status = Status::failed;
    for (const std::string& obstacle : obstacles) compiled.log += "\nThe other compiler could not try: " + obstacle;
    return compiled;
  }
  compiled.cubin = read_cubin(read_file(compiled.cubin_path, INT32_MAX), file_->path);
  if (is_source) compiled.answers = read_answers(compiled.cubin, *file_, questions);
  return compiled;
}

Compiled Compiler::compile(const Questions& questions) { return compile_on(worker_, questions); }

std::vector<Compiled> Compiler::compile_all(const std::vector<Questions>& all,
                                            const std::function<void(size_t)>& progress) {
  std::vector<Compiled> results(all.size());
  std::atomic<size_t> next{0};
  std::mutex mutex;
  size_t done = 0;
  const auto work = [&](std::unique_ptr<Worker>& worker) {
    for (size_t i = next++; i < all.size(); i = next++) {
      results[i] = compile_on(worker, all[i]);
      const std::scoped_lock lock(mutex);
      progress(++done);
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t i = 1; i < std::min<size_t>(all.size(), usable_cores()); ++i) {
    threads.push_back(std::async(std::launch::async, [&] {
      std::unique_ptr<Worker> worker;
      work(worker);
    }));
  }
  work(worker_);
  for (auto& thread : threads) thread.get();
  return results;
}

}  // namespace cudaprobe
