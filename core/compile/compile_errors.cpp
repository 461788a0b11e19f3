#include "compile/compile_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "compile/declarations.hpp"
#include "io/files.hpp"
#include "io/wheels.hpp"

namespace cudaprobe {
namespace {

bool is_beside(const KernelFile& file, const std::string& path) {
  std::error_code ignored;
  const auto folder_of = [&](const std::string& one) { return std::filesystem::absolute(one, ignored).parent_path(); };
  return path == file.path || std::filesystem::equivalent(folder_of(path), folder_of(file.path), ignored);
}

// Whether the line of an error declares a name that a macro has replaced. In a library's header, any use of it will do.
std::optional<std::string> find_clash(const KernelFile& file, const Macros& macros, const Compiled& compiled,
                                      bool must_declare) {
  static const std::set<std::string_view> type_words{"class", "typename", "int",  "unsigned", "long",   "short", "bool",
                                                     "float", "double",   "uint", "size_t",   "struct", "auto"};
  const auto place = compiled.place_of_first_error();
  if (!place) return std::nullopt;
  const std::string& path = place->path;
  must_declare = must_declare || is_beside(file, path);
  const auto lines = split(path == file.path ? file.contents : read_system_file(path).value_or(""), "\n");
  const int64_t number = place->line;
  if (number < 1 || number > std::ssize(lines)) return std::nullopt;
  const auto tokens = tokenize(lines[number - 1]).tokens;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!macros.contains(std::string(tokens[i])) || (must_declare && (i == 0 || !type_words.contains(tokens[i - 1]))))
      continue;
    return fmt::format("the macro {} clashes with the name {} in {}({})", tokens[i], tokens[i], path, number);
  }
  return std::nullopt;
}

std::string advise_on_names(const KernelFile& file, const Compiled& compiled) {
  std::vector<std::string> undefined = compiled.undefined_names();
  for (const KernelDeclaration& kernel : find_kernel_declarations(file.contents)) {
    std::vector<std::string> strides;
    for (const std::string& stride : kernel.block_strides) {
      if (std::erase(undefined, stride) > 0) strides.push_back(stride);
    }
    if (strides.empty()) continue;
    return fmt::format("If the block is {0}, give --block-macros {1}.{2}", join(strides, " by "), join(strides, ","),
                       undefined.empty() ? "" : fmt::format(" Give {} with -D.", join_words(undefined)));
  }
  return "If it needs headers or macros, give -I, -D or --block-macros.";
}

// NVRTC has no headers of its own, and PyTorch's wheels bring only some of the toolkit's.
std::string advise_on_toolkit_headers(const Compiled& compiled) {
  if (compiled.route.kind != CompilerKind::nvrtc) return "";
  std::vector<std::string> missing = compiled.headers_left_out;
  if (const auto header = missing_header_in(compiled.log)) missing.push_back(*header);
  const auto header = std::ranges::find_if(missing, is_toolkit_header);
  // "NVRTC 12.9"
  const auto major = to_integer(split(split(compiled.compiler, " ").back(), ".").front());
  if (header == missing.end() || !major) return "";
  // All three, since the headers of each include the others'.
  return fmt::format(" CUDA's header {} was not found. Run '{}', or set CUDA_HOME to a toolkit.", *header,
                     pip_command({"cuda-runtime", "cuda-cccl", "cuda-crt"}, static_cast<int>(*major)));
}

}  // namespace

std::string with_settings(const Macros& settings) {
  std::string text;
  for (const auto& [name, value] : settings) text += fmt::format(" {}={}", name, value);
  return text.empty() ? "" : " with" + text;
}

bool breaks_a_library(const KernelFile& file, const Macros& macros, const Compiled& compiled) {
  const auto place = compiled.place_of_first_error();
  return place && !is_beside(file, place->path) && find_clash(file, macros, compiled, true);
}

Error compile_error(const KernelFile& file, const Macros& macros, const Compiled& compiled) {
  const std::string& path = file.path;
  if (compiled.status == Status::timed_out) {
    return {error_code::measurement_failed, fmt::format("{}: {}", path, compiled.log), "Raise --compile-timeout."};
  }
  if (const auto& macro = compiled.doubtful_macro) {
    return input_error(
        fmt::format("the kernel in {} depends on the macro {}, which a missing header may define: {}", path, *macro,
                    join_words(compiled.headers_left_out, "or")),
        fmt::format("Give the header's folder with -I, or settle it with -D {0}=VALUE or -U{0}.", *macro) +
            advise_on_toolkit_headers(compiled));
  }
  if (const auto clash = find_clash(file, macros, compiled, false)) {
    return input_error(fmt::format("{} does not compile: {}", path, *clash),
                       "Rename the macro. For a template argument or a formula, --param defines no macro.");
  }
  std::string advice = advise_on_names(file, compiled);
  if (file.kind != KernelFile::Kind::source) {
    advice = "PTX must be for this architecture or an older one, and no newer than the toolkit.";
  }
  if (log_shows(compiled.log, LogSign::unresolved_symbol)) advice = "Give the file that defines it with --link.";
  if (!compiled.headers_left_out.empty()) {
    advice +=
        fmt::format(" It was compiled without its host code and without {}.", join_words(compiled.headers_left_out));
  }
  return input_error(
      fmt::format("{} does not compile{} ({}):\n{}", path, with_settings(macros), compiled.compiler, compiled.errors()),
      advice + advise_on_toolkit_headers(compiled));
}

}  // namespace cudaprobe
