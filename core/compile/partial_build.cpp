#include "compile/partial_build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "compile/compile_errors.hpp"
#include "compile/declarations.hpp"
#include "compile/preprocessed.hpp"
#include "compile/standard_names.hpp"
#include "io/wheels.hpp"

namespace cudaprobe {
namespace {

// What host headers bring along, and kernels rely on.
constexpr const char* common_headers = R"(#ifndef __CUDACC_RTC__
#include <cassert>
#include <cfloat>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <type_traits>
#endif
)";

StandIns stand_ins_for(const Omissions& omissions, const std::vector<std::string>& defined = {}) {
  std::string text = common_headers;
  for (const std::string& line : omissions.substitutes) text += line + "\n";
  // A value that no default is likely to have.
  for (const std::string& macro : defined) text += fmt::format("#ifndef {0}\n#define {0} 7919\n#endif\n", macro);
  StandIns stand_ins;
  for (const std::string& header : omissions.headers) stand_ins[header] = text;
  return stand_ins;
}

// Returns whether it added one.
bool add_substitutes(const Compiled& compiled, Omissions& omissions) {
  const size_t before = omissions.substitutes.size();
  for (const std::string& name : compiled.undefined_names()) {
    if (omissions.headers.empty()) break;
    if (name.find("half") != std::string::npos) omissions.substitutes.insert("#include <cuda_fp16.h>");
    if (name.find("bfloat16") != std::string::npos) omissions.substitutes.insert("#include <cuda_bf16.h>");
    if (const auto definition = standard_definition_of(name)) omissions.substitutes.insert(*definition);
  }
  return omissions.substitutes.size() > before;
}

// A framework and the standard library keep to their own macros. Any other header may define anything.
bool may_define(const std::string& header, std::string_view macro) {
  static const std::set<std::string_view> standard{
      "assert.h", "ctype.h",  "errno.h", "fcntl.h",  "float.h",   "getopt.h",  "inttypes.h", "limits.h", "malloc.h",
      "math.h",   "memory.h", "omp.h",   "Python.h", "pthread.h", "sched.h",   "signal.h",   "stdarg.h", "stdbool.h",
      "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h",  "strings.h", "time.h",     "unistd.h"};
  const bool is_standard =
      standard.contains(header) || header.starts_with("sys/") || header.find('.') == std::string::npos;
  if (!is_standard && !framework_header_in(header)) return true;
  const auto prefixes = is_standard
                            ? std::vector{"M_", "FLT_", "DBL_", "INT_M", "UINT_M", "CHAR_BIT", "INFINITY", "PY_"}
                            : std::vector{"TORCH_", "AT_", "C10_", "CV_", "BOOST_", "PY", "NPY_", "TF_"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return macro.starts_with(prefix); });
}

std::vector<std::string> defined_by(const std::set<std::string>& headers, const std::set<std::string>& macros) {
  std::vector<std::string> found;
  for (const std::string& macro : macros) {
    if (std::ranges::any_of(headers, [&](const auto& header) { return may_define(header, macro); }))
      found.push_back(macro);
  }
  return found;
}

// The names in #if and its kin that the command line leaves open, without include guards and the compiler's own.
std::set<std::string> tested_macros(const Toolchain& toolchain, const std::vector<std::string>& files,
                                    const Macros& macros) {
  std::set<std::string> tested;
  std::set<std::string> settled{"defined"};
  for (const auto& [name, value] : macros) settled.insert(name.substr(0, name.find('(')));
  for (const NvccFlag& flag : toolchain.options().flags) {
    if (flag.name == "-U") settled.insert(flag.value.value_or(""));
  }
  for (const std::string& text : texts_read(toolchain.file(), files)) {
    std::string_view just_tested;
    for (const std::string_view directive : tokenize(text).directives) {
      const auto words = directive_words(directive);
      if (words.size() < 2) continue;
      const bool is_guard = words[0] == "define" && words[1] == just_tested &&
                            (words.size() == 2 || just_tested.ends_with("_H") || just_tested.ends_with("_"));
      if (is_guard) settled.emplace(just_tested);
      just_tested = "";
      if ((!words[0].starts_with("if") && !words[0].starts_with("elif")) || has_token(words, "__has_include")) continue;
      for (const std::string_view word : Tokens(words).subspan(1)) {
        if (is_identifier(word) && !word.starts_with('_')) tested.emplace(just_tested = word);
      }
    }
  }
  std::erase_if(tested, [&](const std::string& name) { return settled.contains(name); });
  return tested;
}

class PartialBuild {
 public:
  PartialBuild(Toolchain& toolchain, const Target& target, const ReflectionQuery& query, const WantedCode& wanted,
               Omissions& omissions)
      : toolchain_(&toolchain),
        target_(&target),
        query_(&query),
        wanted_(&wanted),
        omissions_(&omissions),
        source_(wrap_source(toolchain.file().path, toolchain.file().contents, query)) {}

  Compiled run() {
    Preprocessed whole = preprocess_what_exists();
    Compiled compiled = compile_what_compiles(whole);
    std::set<std::string> headers = omissions_->headers;
    headers.insert(whole.large_frameworks.begin(), whole.large_frameworks.end());
    compiled.route.without_host_code = compiled.route.without_host_code || !headers.empty();
    if (compiled.status == Status::ok && !std::exchange(omissions_->is_checked, true) && !headers.empty()) {
      const std::set<std::string> missing = omissions_->headers;
      if (!whole.large_frameworks.empty()) skip_unused_frameworks(whole);
      if (const auto macro = first_to_change(whole.text, defined_by(missing, macros_tested_in(whole)))) {
        compiled.status = Status::failed;
        compiled.doubtful_macro = macro;
        std::erase_if(headers, [&](const std::string& header) { return !may_define(header, *macro); });
      }
    }
    compiled.headers_left_out.assign(headers.begin(), headers.end());
    return compiled;
  }

 private:
  Preprocessed preprocess_with(const StandIns& stand_ins) {
    return toolchain_->preprocess(*target_, source_, &stand_ins);
  }

  Preprocessed preprocess_what_exists() {
    while (true) {
      Preprocessed result = preprocess_with(stand_ins_for(*omissions_));
      if (result.output.succeeded) return result;
      const auto header = result.failed_framework ? result.failed_framework : missing_header_in(result.output.log);
      if (!header || !omissions_->headers.insert(*header).second) return result;
    }
  }

  // Leaving one thing out can make errors of its uses, so this repeats until nothing more may go.
  Compiled compile_what_compiles(Preprocessed& whole) {
    Preprocessed part{whole.output, without_code_at(whole.text, omissions_->places, *wanted_)};
    while (true) {
      Compiled compiled = toolchain_->compile(*target_, part);
      compiled.route.without_host_code = part.text != whole.text;
      if (compiled.status == Status::ok || !whole.output.succeeded) return compiled;
      // The user could not build that variant, so it is not hidden from them.
      if (breaks_a_library(toolchain_->file(), query_->macros, compiled)) return compiled;
      if (add_substitutes(compiled, *omissions_)) return compile_what_compiles(whole = preprocess_what_exists());
      omissions_->places.merge(compiled.places_of_errors());
      std::string less = without_code_at(whole.text, omissions_->places, *wanted_);
      if (less == part.text) return compiled;
      part.text = std::move(less);
    }
  }

  // Even preprocessing a framework takes seconds, which the other variants are spared if it gave the kernel nothing.
  void skip_unused_frameworks(Preprocessed& whole) {
    Omissions more = *omissions_;
    more.headers.insert(whole.large_frameworks.begin(), whole.large_frameworks.end());
    more.skips_frameworks = true;
    Preprocessed other = preprocess_with(stand_ins_for(more));
    if (!other.output.succeeded || !defined_by(whole.large_frameworks, macros_tested_in(other)).empty()) return;
    if (!has_same_needed_code(whole.text, other.text, *wanted_)) return;
    *omissions_ = std::move(more);
    whole = std::move(other);
  }

  std::set<std::string> macros_tested_in(const Preprocessed& source) const {
    // The toolkit's headers test hundreds.
    std::vector<std::string> files = files_in(source.text);
    std::erase_if(files, [&](const std::string& path) { return !is_in_users_folders(path); });
    return tested_macros(*toolchain_, files, query_->macros);
  }

  // A missing header's types and functions are missed aloud, but `#ifndef TILE` would silently take its default. So
  // the macros are defined, together and then in halves, to see whether one changes the kernel.
  std::optional<std::string> first_to_change(const std::string& text, const std::vector<std::string>& macros) {
    if (macros.empty()) return std::nullopt;
    const Preprocessed other = preprocess_with(stand_ins_for(*omissions_, macros));
    if (other.output.succeeded && has_same_needed_code(text, other.text, *wanted_)) return std::nullopt;
    // One that stops the preprocessor, as WIN32 does, is defined in no build on this machine.
    if (macros.size() == 1) return other.output.succeeded ? std::optional(macros[0]) : std::nullopt;
    const auto middle = macros.begin() + std::ssize(macros) / 2;
    const auto found = first_to_change(text, {macros.begin(), middle});
    return found ? found : first_to_change(text, {middle, macros.end()});
  }

  bool is_in_users_folders(const std::string& path) const {
    const std::filesystem::path beside = std::filesystem::path(toolchain_->file().path).parent_path();
    const auto holds_it = [&](const std::string& folder) { return path.starts_with(folder + "/"); };
    // A project's folder often holds its virtual environment.
    if (is_in_wheel(path)) return false;
    return holds_it(beside.empty() ? "." : beside) ||
           std::ranges::any_of(toolchain_->options().include_folders, holds_it);
  }

  Toolchain* toolchain_;
  const Target* target_;
  const ReflectionQuery* query_;
  const WantedCode* wanted_;
  Omissions* omissions_;
  std::string source_;
};

}  // namespace

Compiled build_in_part(Toolchain& toolchain, const Target& target, const ReflectionQuery& query,
                       const WantedCode& wanted, Omissions& omissions) {
  const bool took_shortcut = omissions.skips_frameworks;
  Compiled compiled = PartialBuild(toolchain, target, query, wanted, omissions).run();
  if (compiled.status == Status::ok || !took_shortcut) return compiled;
  // This variant may use a framework's macro that the first did not.
  omissions = {};
  return PartialBuild(toolchain, target, query, wanted, omissions).run();
}

}  // namespace cudaprobe
