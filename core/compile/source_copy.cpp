#include "compile/source_copy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compile/declarations.hpp"
#include "compile/preprocessed.hpp"
#include "compile/source_search.hpp"
#include "io/terminal.hpp"

namespace cudaprobe {
namespace {

namespace fs = std::filesystem;

std::string starting_at(const std::string& path, const std::string& text) {
  return fmt::format("#line 1 \"{}\"\n{}\n", escape_path(path), text);
}

std::string placeholder_of(size_t constant) { return fmt::format("CUDAPROBE_CONSTANT_{}", constant); }

// The toolkit's headers are not system ones to the preprocessor.
std::vector<Stretch> users_stretches(std::string_view preprocessed, std::vector<std::string> library_folders) {
  std::vector<Stretch> stretches = stretches_of(preprocessed);
  const auto runtime =
      std::ranges::find_if(stretches, [](const Stretch& one) { return one.path.ends_with("/cuda_runtime.h"); });
  if (runtime != stretches.end()) library_folders.push_back(fs::path(runtime->path).parent_path());
  std::erase_if(stretches, [&](const Stretch& one) {
    const auto holds_it = [&](const std::string& folder) { return one.path.starts_with(folder + "/"); };
    return one.is_library || std::ranges::any_of(library_folders, holds_it) || framework_header_in(one.path);
  });
  return stretches;
}

Error cannot_preprocess(const std::string& source, const Preprocessed& result) {
  return input_error(fmt::format("{} does not compile: {}", source,
                                 Compiled{.status = Status::failed, .log = result.output.log}.first_error()));
}

}  // namespace

SourceCopy::SourceCopy(BuildRecipe recipe, std::string architecture)
    : recipe_(std::move(recipe)), architecture_(std::move(architecture)) {
  // The copy has another path in each run, so no build of it would be found again.
  recipe_.options.cache = {};
  recipe_.options.compiler = CompilerKind::nvcc;
  read_files();
  for (const auto& [path, text] : texts_) std::ranges::move(find_constants(path, text), std::back_inserter(constants_));
  code_ = read_code({});
}

// As the host's compiler sees it.
Preprocessed SourceCopy::preprocess(const KernelFile& file, const CompileOptions& options) const {
  return Toolchain(file, options)
      .preprocess({CompilerKind::nvcc, architecture_},
                  starting_at(command_line_name, "#undef __CUDA_ARCH__") + file.contents);
}

void SourceCopy::read_files() {
  KernelFile file = read_kernel_file(recipe_.source);
  if (file.kind != KernelFile::Kind::source) throw input_error(recipe_.source + " is not CUDA source");
  std::string& flags = texts_[build_flags_name];
  for (const auto& [name, value] : recipe_.macros) flags += fmt::format("#define {} {}\n", name, value);
  for (const std::string& header : recipe_.forced_headers) flags += fmt::format("#include \"{}\"\n", printable(header));
  file.contents = starting_at(build_flags_name, flags) + starting_at(file.path, texts_[file.path] = file.contents);

  std::vector<std::string>& folders = recipe_.options.include_folders;
  Preprocessed result = preprocess(file, recipe_.options);
  while (!result.output.succeeded) {
    const auto header = missing_header_in(result.output.log);
    const auto folder = header ? find_header_folder(file.path, *header) : std::nullopt;
    if (!folder || std::ranges::count(folders, *folder) > 0) throw cannot_preprocess(file.path, result);
    folders.push_back(*folder);
    result = preprocess(file, recipe_.options);
  }
  for (const Stretch& stretch : users_stretches(result.text, recipe_.library_folders)) {
    const std::string path = real_path(stretch.path);
    std::error_code ignored;
    if (texts_.contains(path) || !fs::is_regular_file(path, ignored)) continue;
    texts_[path] = replace_all(decode_text(read_file(path, INT32_MAX)), "\r\n", "\n");
  }
}

std::set<std::string> SourceCopy::files() const {
  std::set<std::string> paths;
  for (const auto& [path, text] : texts_) paths.insert(path);
  paths.erase(build_flags_name);
  return paths;
}

std::string SourceCopy::line_at(const SourcePlace& place) const {
  const auto found = texts_.find(place.path);
  const auto lines = split(found == texts_.end() ? "" : found->second, "\n");
  return place.line >= 1 && place.line <= std::ssize(lines) ? lines[place.line - 1] : "";
}

std::set<std::string> SourceCopy::with_derived_macros(std::set<std::string> names) const {
  std::vector<std::vector<std::string_view>> macros;
  for (const auto& [path, text] : texts_) {
    for (const std::string_view directive : tokenize(text).directives) macros.push_back(directive_words(directive));
  }
  const auto is_known = [&](std::string_view word) { return names.contains(std::string(word)); };
  for (size_t known = 0; std::exchange(known, names.size()) != names.size();) {
    for (const auto& words : macros) {
      if (words.size() > 2 && words[0] == "define" && std::ranges::any_of(words, is_known)) names.emplace(words[1]);
    }
  }
  return names;
}

std::string SourceCopy::mirrored(const std::string& path) const {
  return folder_.path() / fs::path(path).relative_path();
}

// Messages and line information still name the user's file.
std::string SourceCopy::with_spellings(const std::string& path, const std::map<size_t, std::string>& spellings) const {
  const std::string& text = texts_.at(path);
  std::map<size_t, std::pair<size_t, const std::string*>> edits;
  for (const auto& [constant, spelling] : spellings) {
    if (constants_[constant].place.path != path) continue;
    for (const std::string_view literal : constants_[constant].literals)
      edits[literal.data() - text.data()] = {literal.size(), &spelling};
  }
  std::string edited;
  size_t copied = 0;
  for (const auto& [at, edit] : edits) {
    edited += text.substr(copied, at - copied) + *edit.second;
    copied = at + edit.first;
  }
  return starting_at(path, edited + text.substr(copied));
}

KernelFile SourceCopy::write(const std::map<size_t, std::string>& spellings) const {
  for (const std::string& folder : recipe_.options.include_folders) fs::create_directories(mirrored(folder));
  for (const std::string& path : files()) {
    fs::create_directories(fs::path(mirrored(path)).parent_path());
    write_file_atomically(mirrored(path), with_spellings(path, spellings));
  }
  std::string flags = with_spellings(build_flags_name, spellings);
  for (const std::string& header : recipe_.forced_headers) {
    if (texts_.contains(header))
      flags = replace_all(flags, fmt::format("\"{}\"", header), fmt::format("\"{}\"", mirrored(header)));
  }
  return {mirrored(recipe_.source), KernelFile::Kind::source, flags + with_spellings(recipe_.source, spellings)};
}

// The user's own folders come last, for what only device code includes, and for libraries.
CompileOptions SourceCopy::mirrored_options() const {
  CompileOptions options = recipe_.options;
  std::vector<std::string>& folders = options.include_folders;
  for (std::string& folder : folders) folder = mirrored(folder);
  folders.insert(folders.end(), recipe_.options.include_folders.begin(), recipe_.options.include_folders.end());
  folders.push_back(fs::path(recipe_.source).parent_path());
  return options;
}

HostCode SourceCopy::read_code(const ConstantValues& values) const {
  std::map<int64_t, size_t> ranks;
  std::map<size_t, std::string> spellings;
  std::map<std::string, size_t> tags;
  for (size_t i = 0; i < constants_.size(); ++i) {
    const int64_t value = values.contains(i) ? values.at(i) : constants_[i].value;
    tags[spellings[i] = tagged_literal(value, ranks[value]++) + constants_[i].suffix] = i;
  }
  const Preprocessed result = preprocess(write(spellings), mirrored_options());
  if (!result.output.succeeded) throw cannot_preprocess(recipe_.source, result);
  return {users_stretches(result.text, recipe_.library_folders), tags};
}

std::optional<SourcePlace> SourceCopy::find_other_host_code(const ConstantValues& values) const {
  return code_->first_difference(read_code(values));
}

std::vector<Compiled> SourceCopy::build(const std::vector<ConstantValues>& variants, bool adds_fast_math) {
  std::map<size_t, std::string> spellings;
  std::vector<ReflectionQuery> queries;
  for (const ConstantValues& values : variants) {
    // Nothing is added to the file, so that it has the program's kernels and no others.
    ReflectionQuery& query = queries.emplace_back(ReflectionQuery{.is_for_linking = true});
    for (const auto& [constant, value] : values)
      query.macros[spellings[constant] = placeholder_of(constant)] =
          std::to_string(value) + constants_[constant].suffix;
  }
  CompileOptions options = mirrored_options();
  options.fast_math = options.fast_math || adds_fast_math;
  Compiler& compiler =
      *compilers_.emplace_back(std::make_unique<Compiler>(write(spellings), options, architecture_, ""));
  // The host code says which templates are instantiated, and an edit that breaks it is no edit.
  compiler.keep_to({CompilerKind::nvcc, false});
  ProgressBar progress;
  return compiler.compile_all(queries, [&](size_t done) { progress.show(done, queries.size(), "rebuilding"); });
}

}  // namespace cudaprobe
