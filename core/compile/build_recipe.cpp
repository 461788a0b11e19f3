#include "compile/build_recipe.hpp"

#include <algorithm>
#include <set>

#include "base/json_reader.hpp"
#include "compile/declarations.hpp"

namespace cudaprobe {
namespace {

namespace fs = std::filesystem;

// As a shell would split it, without expanding anything.
std::vector<std::string> shell_words(std::string_view text) {
  std::vector<std::string> words{""};
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && quote != '\'' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 ? text[i] == '"' || text[i] == '\'' : text[i] == quote) {
      quote = quote == 0 ? text[i] : '\0';
    } else if (quote != 0 || std::isspace(static_cast<unsigned char>(text[i])) == 0) {
      words.back() += text[i];
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

// Takes the value that follows a flag too. Nothing for a word that is no flag.
std::optional<NvccFlag> take_flag(const std::vector<std::string>& words, size_t& at) {
  static const std::map<std::string, std::string> short_names{
      {"--define-macro", "-D"}, {"--include-path", "-I"}, {"--options-file", "-optf"}};
  const std::string& word = words[at];
  if (word.starts_with('@')) return NvccFlag{"-optf", word.substr(1)};
  if (!word.starts_with('-')) return std::nullopt;
  NvccFlag flag = parse_nvcc_flag(word);
  if (short_names.contains(flag.name)) flag.name = short_names.at(flag.name);
  for (const std::string joined : {"-D", "-I", "-isystem"}) {
    if (word.starts_with(joined))
      flag = {joined, word.substr(joined.size() + (word.starts_with(joined + "=") ? 1 : 0))};
  }
  const bool takes_value =
      nvcc_flag_takes_value(flag.name).value_or(flag.name == "-D" || flag.name == "-I" || flag.name == "-optf");
  if (takes_value && flag.value.value_or("").empty() && at + 1 < words.size()) flag.value = words[++at];
  return flag;
}

void add_recorded_flags(const std::vector<std::string>& words, const fs::path& folder, int depth, BuildRecipe& recipe) {
  static const std::set<std::string> passed_on{
      "-maxrregcount", "-Xptxas",   "-fmad", "-ftz",  "-prec-div",
      "-prec-sqrt",    "-restrict", "-G",    "-dopt", "-extra-device-vectorization"};
  CompileOptions& options = recipe.options;
  for (size_t at = 0; at < words.size(); ++at) {
    const auto flag = take_flag(words, at);
    if (!flag) continue;
    const std::string& name = flag->name;
    const std::string value = flag->value.value_or("");
    // nvcc hands its arguments to a shell.
    const bool is_plain = std::ranges::all_of(value, [](unsigned char c) {
      return std::isalnum(c) != 0 || std::string_view("-+=,_").find(c) != std::string_view::npos;
    });
    const size_t equals = value.find('=');
    const std::string macro = value.substr(0, equals);
    if (name == "-D" && is_identifier(macro.substr(0, macro.find('('))) && printable(value) == value)
      recipe.macros[macro] = equals == std::string::npos ? "1" : value.substr(equals + 1);
    if (name == "-U") recipe.macros.erase(value);
    if (name == "-I" || name == "-isystem") options.include_folders.push_back(real_path(folder / value / ""));
    if (name == "-isystem") recipe.library_folders.push_back(options.include_folders.back());
    if (name == "-include") recipe.forced_headers.push_back(value);
    if (name == "-std" && is_plain) options.standard = replace_all(value, "gnu", "c");
    if (name == "-use_fast_math") options.fast_math = true;
    if (name == "-dc" || (name == "-rdc" && value == "true")) options.relocatable = true;
    if (passed_on.contains(name) && is_plain) options.flags.push_back(*flag);
    // CMake keeps the include folders in such a file.
    std::error_code ignored;
    if (name == "-optf" && depth == 0 && fs::is_regular_file(folder / value, ignored))
      add_recorded_flags(shell_words(read_system_file(folder / value).value_or("")), folder, depth + 1, recipe);
  }
  for (std::string& header : recipe.forced_headers) {
    std::error_code ignored;
    if (fs::exists(folder / header, ignored)) header = real_path(folder / header);
  }
}

std::optional<BuildRecipe> read_recipe(const Json& entry, const fs::path& database) {
  const auto text = [&](const char* key) {
    return entry.contains(key) && entry.at(key).is_string() ? entry.at(key).get<std::string>() : "";
  };
  if (text("file").empty()) return std::nullopt;
  std::vector<std::string> words = shell_words(text("command"));
  for (const Json& word : entry.value("arguments", Json::array())) {
    if (word.is_string()) words.push_back(word.get<std::string>());
  }
  const fs::path folder = database.parent_path() / text("directory");
  BuildRecipe recipe{.source = real_path(folder / text("file")), .database = database};
  add_recorded_flags(words, folder, 0, recipe);
  return recipe;
}

}  // namespace

std::string real_path(const fs::path& path) {
  std::error_code failure;
  const fs::path whole = fs::absolute(path, failure);
  const fs::path folder = fs::weakly_canonical(whole.parent_path(), failure);
  if (failure) return whole;
  return whole.has_filename() ? folder / whole.filename() : folder;
}

std::vector<BuildRecipe> read_compile_commands(const fs::path& path) {
  constexpr int64_t most_bytes = 256 << 20;
  Json entries;
  try {
    entries = read_json(decode_text(read_file(path, most_bytes)));
  } catch (const Error& error) {
    throw error.about(path);
  }
  if (!entries.is_array()) throw input_error(path.string() + " is not a list of compile commands");
  std::vector<BuildRecipe> recipes;
  for (const Json& entry : entries) {
    if (auto recipe = read_recipe(entry, path)) recipes.push_back(std::move(*recipe));
  }
  return recipes;
}

std::vector<fs::path> find_compile_commands(const std::vector<fs::path>& folders) {
  std::vector<fs::path> found;
  std::error_code ignored;
  const auto look_in = [&](const fs::path& folder) {
    const fs::path path = folder / "compile_commands.json";
    if (fs::is_regular_file(path, ignored) && std::ranges::count(found, path) == 0) found.push_back(path);
  };
  for (const fs::path& start : folders) {
    for (fs::path folder = real_path(start / ""); folder.has_relative_path(); folder = folder.parent_path()) {
      look_in(folder);
      std::set<fs::path> builds;
      for (fs::directory_iterator it(folder, ignored); it != fs::directory_iterator(); it.increment(ignored)) {
        if (it->path().filename().string().find("build") != std::string::npos) builds.insert(it->path());
      }
      std::ranges::for_each(builds, look_in);
    }
  }
  return found;
}

}  // namespace cudaprobe
