#include "probes/sweep/compile/compile_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/files.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/declarations.hpp"
#include "probes/sweep/compile/tokens.hpp"

namespace cudaprobe {
namespace {

// Whether the line of an error declares a name that a macro has replaced. In a library's header, any use of it will do.
std::optional<std::string> find_clash(const SourceTree& sources, const Macros& macros, const std::string& error) {
  static const std::set<std::string_view> type_words{"class", "typename", "int",  "unsigned", "long",   "short", "bool",
                                                     "float", "double",   "uint", "size_t",   "struct", "auto"};
  const size_t close = error.find("): error");
  const size_t open = error.rfind('(', close);
  if (close == std::string::npos || open == std::string::npos) return std::nullopt;
  const std::string path = error.substr(0, open);
  const auto known = std::ranges::find_if(sources.files, [&](const SourceFile& file) {
    std::error_code ignored;
    return file.path == path || std::filesystem::equivalent(file.path, path, ignored);
  });
  const bool is_own = known != sources.files.end() && known->is_own;
  const auto lines = split(known != sources.files.end() ? known->text : read_system_file(path).value_or(""), "\n");
  const int64_t number = to_integer(error.substr(open + 1, close - open - 1)).value_or(0);
  if (number < 1 || number > std::ssize(lines)) return std::nullopt;
  const auto tokens = tokenize(lines[number - 1]).tokens;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!macros.contains(std::string(tokens[i])) || (is_own && (i == 0 || !type_words.contains(tokens[i - 1]))))
      continue;
    return fmt::format("the macro {} clashes with the name {} in {}({})", tokens[i], tokens[i], path, number);
  }
  return std::nullopt;
}

std::string advise_on_names(const KernelFile& file, const Compiled& compiled) {
  std::vector<std::string> undefined;
  const std::string_view start = "identifier \"";
  for (const std::string& line : split(compiled.log, "\n")) {
    const size_t at = line.find(start);
    if (at == std::string::npos || !line.ends_with("\" is undefined")) continue;
    const std::string name = line.substr(at + start.size(), line.rfind('"') - at - start.size());
    if (std::ranges::find(undefined, name) == undefined.end()) undefined.push_back(name);
  }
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

}  // namespace

std::string with_settings(const Macros& settings) {
  std::string text;
  for (const auto& [name, value] : settings) text += fmt::format(" {}={}", name, value);
  return text.empty() ? "" : " with" + text;
}

Error compile_error(const KernelFile& file, const SourceTree& sources, const Macros& macros, const Compiled& compiled) {
  const std::string& path = file.path;
  if (compiled.status == Status::timed_out) {
    return {error_code::measurement_failed, fmt::format("{}: {}", path, compiled.log), "Raise --compile-timeout."};
  }
  if (const auto clash = find_clash(sources, macros, compiled.first_error())) {
    return input_error(fmt::format("{} does not compile: {}", path, *clash),
                       "Rename the macro. For a template argument or a formula, --param defines no macro.");
  }
  std::string advice = advise_on_names(file, compiled);
  if (file.kind != KernelFile::Kind::source) {
    advice = "PTX must be for this architecture or an older one, and no newer than the toolkit.";
  }
  const auto says = [&](const char* words) { return compiled.log.find(words) != std::string::npos; };
  if (says("Unresolved extern") || says("Undefined reference")) advice = "Give the file that defines it with --link.";
  if (!compiled.headers_left_out.empty()) {
    advice +=
        fmt::format(" It was compiled without its host code and without {}.", join_words(compiled.headers_left_out));
  }
  return input_error(
      fmt::format("{} does not compile{} ({}):\n{}", path, with_settings(macros), compiled.compiler, compiled.errors()),
      advice);
}

}  // namespace cudaprobe
