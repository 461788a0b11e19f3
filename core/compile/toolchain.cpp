#include "compile/toolchain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compile/declarations.hpp"
#include "compile/preprocessed.hpp"
#include "io/descriptor.hpp"
#include "io/host.hpp"
#include "io/log.hpp"
#include "model/report.hpp"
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

// Nobody reads it before it is whole, and it need not outlast a crash.
void write_scratch_file(const std::filesystem::path& path, std::string_view content) {
  if ((std::ofstream(path, std::ios::binary) << content).flush()) return;
  throw Error(error_code::write_failed, fmt::format("cannot write {}: {}", path.string(), last_system_error()));
}

// What the preprocessor reads is in the cache's key. What any later step reads from a file is not.
bool names_a_file(const NvccFlag& flag) {
  const std::string value = flag.value.value_or("");
  for (const char* word : {"-optf", "-options-file", "@"}) {
    if ((flag.name + value).find(word) != std::string::npos) return true;
  }
  const bool is_harmless =
      flag.name == "-ccbin" || flag.name == "-L" || flag.name == "-include" || flag.name == "-Xcompiler";
  return !is_harmless && value.find_first_of("/.") != std::string::npos;
}

Compiled outcome_of(const CompilerOutput& output, const Target& target) {
  return {
      output.succeeded ? Status::ok : Status::failed, {target.kind}, output.compiler, target.architecture, output.log};
}

// nvcc gets a copy of the source, and #include "x" must still look beside the original first. Putting that folder on
// the search path would let the headers of other folders see it too, so that is left for names that macros hide.
std::string with_includes_beside(const std::string& source, const std::string& folder, bool& hides_names) {
  std::string text;
  size_t copied = 0;
  for (const std::string_view directive : tokenize(source).directives) {
    if (directive.find("include") == std::string_view::npos) continue;
    const auto words = directive_words(directive);
    if (words.empty() || (words[0] != "include" && !has_token(words, "__has_include"))) continue;
    if (words[0] == "include" && words.size() > 1 && words[1] != "<") hides_names = true;
    for (size_t open = 0, close = 0; (open = directive.find('"', close)) != std::string_view::npos; ++close) {
      close = directive.find('"', ++open);
      if (close == std::string_view::npos) break;
      const std::string_view name = directive.substr(open, close - open);
      std::error_code ignored;
      if (name.starts_with('/') || !std::filesystem::is_regular_file(fmt::format("{}/{}", folder, name), ignored))
        continue;
      const auto at = static_cast<size_t>(name.data() - source.data());
      text += source.substr(copied, at - copied) + folder + "/";
      copied = at;
    }
  }
  return text + source.substr(copied);
}

// The compilers copy each path into the PTX unescaped, so with line information such a file does not assemble.
bool has_quote_in_a_path(std::string_view preprocessed) {
  for (size_t at = 0; (at = preprocessed.find("\\\"", at)) != std::string_view::npos; ++at) {
    const std::string_view line = preprocessed.substr(preprocessed.rfind('\n', at) + 1);
    if (line.starts_with("# ") || line.starts_with("#line ")) return true;
  }
  return false;
}

}  // namespace

Toolchain::Toolchain(const KernelFile& file, const CompileOptions& options)
    : file_(&file),
      options_(&options),
      is_cacheable_(std::ranges::none_of(options.flags, names_a_file) &&
                    std::ranges::none_of(nvcc_flags_from_environment(), names_a_file)),
      folder_(shell_safe_parent()),
      // #include "../x.h" is first tried beside our copy of the source, and must find nothing there.
      work_folder_(folder_.path() / "_/_/_/_/_/_/_/_") {
  namespace fs = std::filesystem;
  fs::create_directories(work_folder_);
  std::vector<std::string> folders = options.include_folders;
  folders.insert(folders.begin(), fs::path(file.path).has_parent_path() ? fs::path(file.path).parent_path() : ".");
  for (const std::string& folder : folders) {
    const fs::path link = folder_.path() / fmt::format("include-{}-", include_links_.size());
    fs::create_directory_symlink(fs::absolute(folder), link);
    include_links_.emplace_back(link, folder);
  }
}

Toolchain::~Toolchain() {
  if (has_stored_) options_->cache.trim();
}

std::string Toolchain::next_stem() { return work_folder_ / fmt::format("cudaprobe{}", compilations_++); }

std::string Toolchain::save(std::string_view contents, const std::string& extension) {
  std::string path = next_stem() + extension;
  write_scratch_file(path, contents);
  return path;
}

// All but the paths.
std::vector<std::string> Toolchain::arguments_for(const Target& target) const {
  std::vector<std::string> arguments;
  if (target.kind == CompilerKind::nvrtc) {
    arguments = flags_for_nvrtc(options_->flags).value();
    arguments.push_back("-arch=" + target.architecture);
  } else {
    arguments = flags_for_nvcc(options_->flags);
    arguments.insert(arguments.end(),
                     {"--expt-relaxed-constexpr", "--extended-lambda",
                      fmt::format("-gencode=arch=compute_{0},code=sm_{0}", target.architecture.substr(3))});
  }
  arguments.insert(arguments.end(), {"-std=" + options_->standard, "--ptxas-options=-v"});
  // For --explain, and always, so that it explains the very build that any sweep times.
  const auto gives_lines = [](const NvccFlag& flag) { return flag.name == "-lineinfo" || flag.name == "-G"; };
  if (std::ranges::none_of(options_->flags, gives_lines)) arguments.emplace_back("--generate-line-info");
  if (options_->fast_math) arguments.emplace_back("--use_fast_math");
  if (options_->relocatable) arguments.emplace_back("-rdc=true");
  return arguments;
}

CompilerOutput Toolchain::run_nvrtc(WorkerSlot& worker, const NvrtcRequest& request) const {
  // NVRTC's cache would answer without running ptxas, and so without the spill counts.
  const std::map<std::string, std::string> variables{{"CUDA_CACHE_DISABLE", "1"}};
  if (!worker || !worker->is_sound()) worker = std::make_unique<Worker>(start_worker_process(variables));
  return worker->ask(request, options_->timeout_seconds);
}

CompilerOutput Toolchain::run_tool(const std::string& name, std::vector<std::string> arguments) const {
  return run_toolkit_program(name, std::move(arguments), folder_.path(), options_->timeout_seconds);
}

void Toolchain::require_room(const CompilerOutput& output) const {
  if (!output.succeeded && log_shows(output.log, LogSign::disk_full)) throw folder_.full_error();
  // A file that was cut short may read as a mistake in the source.
  folder_.require_room();
}

std::optional<std::string> Toolchain::framework_header_at(std::string_view path) const {
  // What lies beside the source is the user's own, whatever it is called.
  if (path == file_->path || path.starts_with(include_links_.front().first)) return std::nullopt;
  if (path.starts_with(folder_.path().native())) path.remove_prefix(folder_.path().native().size());
  return path.starts_with("/_/") ? std::nullopt : framework_header_in(path);
}

// Fills in the text and what is said of frameworks.
void Toolchain::read_preprocessed(const std::string& text, bool drops_frameworks, Preprocessed& result) const {
  // Less takes no time to compile, and is more likely a project's own folder of the same name.
  constexpr size_t least_framework_bytes = 500'000;
  const std::vector<Stretch> stretches = stretches_of(text);
  std::vector<bool> is_framework;
  std::optional<std::string> entered;
  bool is_in_users_file = false;
  size_t bytes = 0;
  for (const Stretch& stretch : stretches) {
    const auto name = framework_header_at(stretch.path);
    if (name && is_in_users_file && stretch.first_line == 1) result.large_frameworks.insert(*(entered = name));
    is_in_users_file = !name && (!stretch.is_library || stretch.path == command_line_name);
    is_framework.push_back(name.has_value());
    if (name) bytes += stretch.text.size();
  }
  if (!result.output.succeeded) {
    for (const std::string& path : include_chain_in(result.output.log)) {
      if (!result.failed_framework) result.failed_framework = framework_header_at(path);
    }
    // NVRTC names only the innermost header, but leaves the text up to there.
    if (result.failed_framework && is_framework.back() && entered) result.failed_framework = entered;
  }
  if (bytes < least_framework_bytes) result.large_frameworks.clear();
  for (size_t i = 0; i < stretches.size(); ++i) {
    // NVRTC adds its own headers again when it compiles the text.
    const bool is_built_in = stretches[i].path.starts_with("__nv_");
    if (is_built_in || (drops_frameworks && is_framework[i] && !result.large_frameworks.empty())) continue;
    result.text.append(stretches[i].marker).append(stretches[i].text);
  }
}

Preprocessed Toolchain::preprocess(const Target& target, const std::string& source, const StandIns* stand_ins) {
  namespace fs = std::filesystem;
  const std::string stem = next_stem();
  const std::string& beside = include_links_.front().first;
  const std::string name = beside + "/" + fs::path(stem).filename().string() + ".cu";
  std::vector<std::string> arguments = arguments_for(target);
  // Deep enough for a name that starts with "../".
  const fs::path stand_in_folder = stem + "-/_/_/_/_/_/_/_/_";
  if (stand_ins != nullptr && !stand_ins->empty()) {
    fs::create_directories(stand_in_folder);
    for (const auto& [header, text] : *stand_ins) {
      const fs::path path = stand_in_folder / header;
      if (!path.lexically_normal().native().starts_with(stem + "-/")) continue;
      fs::create_directories(path.parent_path());
      write_scratch_file(path, text);
    }
    arguments.push_back("-I" + stand_in_folder.string());
  }
  for (size_t i = 1; i < include_links_.size(); ++i) arguments.push_back("-I" + include_links_[i].first);

  Preprocessed result;
  if (target.kind == CompilerKind::nvrtc) {
    write_scratch_file(stem + ".cu", source);
    result.output = run_nvrtc(*target.worker, {stem + ".cu", name, "", "", std::move(arguments), stem + ".ii"});
  } else {
    bool hides_names = false;
    write_scratch_file(stem + ".cu", with_includes_beside(source, beside, hides_names));
    if (hides_names) arguments.push_back("-Xcompiler=-iquote," + beside);
    arguments.insert(arguments.end(), {"-E", stem + ".cu", "-o", stem + ".ii"});
    result.output = run_tool("nvcc", std::move(arguments));
    result.output.stamp = toolkit_program_stamp("nvcc");
  }
  require_room(result.output);
  read_preprocessed(fs::exists(stem + ".ii") ? read_file(stem + ".ii", INT32_MAX) : "", stand_ins != nullptr, result);
  // Megabytes for each variant.
  std::error_code ignored;
  fs::remove(stem + ".ii", ignored);

  // Our paths differ from run to run, and mean nothing to the user.
  std::vector<std::pair<std::string, std::string>> paths{
      {name, file_->path}, {stem + ".cu", file_->path}, {stand_in_folder, "(left out)"}};
  paths.insert(paths.end(), include_links_.begin(), include_links_.end());
  for (const auto& [ours, theirs] : paths) {
    result.text = replace_all(std::move(result.text), ours, escape_path(theirs));
    result.output.log = replace_all(std::move(result.output.log), ours, theirs);
  }
  if (!result.output.succeeded)
    log::debug(fmt::format("{} cannot preprocess it: {}", result.output.compiler, result.output.log));
  return result;
}

Compiled Toolchain::build(const std::string& inputs, const Target& target,
                          const std::function<CompilerOutput(const std::string& stem)>& run) {
  const std::string stem = next_stem();
  const std::string digest = digest_of(tool_version() + inputs);
  std::optional<Build> made = is_cacheable_ ? options_->cache.find(digest) : std::nullopt;
  if (made) {
    log::debug(fmt::format("found a build by {} in the cache", made->output.compiler));
    if (made->output.succeeded) write_scratch_file(stem + ".cubin", made->cubin);
  } else {
    CompilerOutput& output = made.emplace(Build{run(stem)}).output;
    for (const char* copy : {".cup", ".ptx"}) output.log = replace_all(output.log, stem + copy, file_->path);
    log::debug(fmt::format("compiled with {}: {}", output.compiler, output.succeeded ? "ok" : output.log));
    require_room(output);
    if (output.succeeded) made->cubin = read_file(stem + ".cubin", INT32_MAX);
    if (output.succeeded && std::filesystem::exists(stem + ".ptx")) made->ptx = read_file(stem + ".ptx", INT32_MAX);
    // A killed compiler is no verdict on the source, and names no line of it.
    if (is_cacheable_ && (output.succeeded || log_shows(output.log, LogSign::error_in_source))) {
      options_->cache.store(digest, *made);
      has_stored_ = true;
    }
  }
  Compiled compiled = outcome_of(made->output, target);
  compiled.cubin_path = stem + ".cubin";
  compiled.ptx = std::move(made->ptx);
  return compiled;
}

Compiled Toolchain::compile(const Target& target, const Preprocessed& source) {
  if (!source.output.succeeded) return outcome_of(source.output, target);
  std::vector<std::string> arguments = arguments_for(target);
  if (has_quote_in_a_path(source.text)) std::erase(arguments, "--generate-line-info");
  // Line information has the working folder in each relative path.
  std::error_code no_folder;
  const std::string folder = std::filesystem::current_path(no_folder);
  const std::string inputs = join({source.output.stamp, folder, join(arguments, "\n"), source.text}, "\n\n");
  Compiled compiled = build(inputs, target, [&](const std::string& stem) {
    // nvcc does not preprocess a .cup again, and --keep leaves the PTX.
    const std::string path = stem + ".cup";
    write_scratch_file(path, source.text);
    CompilerOutput output;
    if (target.kind == CompilerKind::nvrtc) {
      output = run_nvrtc(*target.worker, {path, path, stem + ".cubin", stem + ".ptx", arguments});
    } else {
      arguments.insert(arguments.end(),
                       {"-cubin", path, "-o", stem + ".cubin", "--keep", "--keep-dir", work_folder_.string()});
      output = run_tool("nvcc", arguments);
    }
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    return output;
  });
  compiled.files_read = files_in(source.text);
  return compiled;
}

Compiled Toolchain::assemble(const Target& target, const std::string& ptx) {
  std::vector<std::string> arguments = flags_for_ptxas(options_->flags);
  arguments.insert(arguments.end(), {"-arch=" + target.architecture, "-v", "--generate-line-info"});
  if (options_->relocatable) arguments.emplace_back("-c");
  const std::string inputs = join({toolkit_program_stamp("ptxas"), join(arguments, "\n"), ptx}, "\n\n");
  return build(inputs, target, [&](const std::string& stem) {
    write_scratch_file(stem + ".ptx", ptx);
    arguments.insert(arguments.end(), {stem + ".ptx", "-o", stem + ".cubin"});
    return run_tool("ptxas", arguments);
  });
}

Compiled Toolchain::link(const std::string& architecture, std::vector<std::string> objects) {
  std::string inputs = toolkit_program_stamp("nvlink") + architecture;
  for (const std::string& path : objects) inputs += digest_of(read_file(path, INT32_MAX));
  return build(inputs, {CompilerKind::nvcc, architecture}, [&](const std::string& stem) {
    objects.insert(objects.end(), {"-arch=" + architecture, "-o", stem + ".cubin"});
    return run_tool("nvlink", objects);
  });
}

}  // namespace cudaprobe
