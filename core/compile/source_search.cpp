#include "compile/source_search.hpp"

#include <algorithm>
#include <deque>

#include "compile/declarations.hpp"
#include "io/log.hpp"

namespace cudaprobe {
namespace {

namespace fs = std::filesystem;

// In order, and without hidden ones.
std::set<fs::path> entries_of(const fs::path& folder) {
  std::set<fs::path> entries;
  std::error_code ignored;
  for (fs::directory_iterator it(folder, ignored); it != fs::directory_iterator(); it.increment(ignored)) {
    if (!it->path().filename().string().starts_with('.')) entries.insert(it->path());
  }
  return entries;
}

bool is_source_name(const fs::path& path) {
  static const std::set<std::string> extensions{".cu", ".cuh", ".c",   ".cc",  ".cpp", ".cxx",
                                                ".h",  ".hh",  ".hpp", ".hxx", ".inc", ".inl"};
  return extensions.contains(to_lower(path.extension().string()));
}

std::vector<std::string> included_names(const std::string& text) {
  std::vector<std::string> names;
  for (size_t at = 0; (at = text.find("include", at)) != std::string::npos;) {
    at = text.find_first_not_of(" \t", at + std::string_view("include").size());
    if (at == std::string::npos || (text[at] != '"' && text[at] != '<')) continue;
    names.push_back(text.substr(at + 1, text.find_first_of("\">\n", at + 1) - at - 1));
  }
  return names;
}

// The include folders are not known, so a name that is not beside its includer stands for any file that ends in it.
bool may_name(const std::string& includer, const std::string& name, const std::string& file) {
  if (fs::path(name).filename() != fs::path(file).filename()) return false;
  const fs::path beside = fs::path(includer).parent_path() / name;
  std::error_code ignored;
  return fs::exists(beside, ignored) ? real_path(beside) == file : file.ends_with("/" + replace_all(name, "../", ""));
}

}  // namespace

SourceSearch::SourceSearch(const std::optional<std::string>& kernel_file, const std::string& kernel,
                           const std::string& program) {
  const std::string file = kernel_file ? real_path(*kernel_file) : "";
  std::vector<fs::path> folders;
  if (program.find('/') != std::string::npos) folders.push_back(fs::path(real_path(program)).parent_path());
  if (kernel_file) folders.push_back(fs::path(file).parent_path());
  folders.emplace_back(".");
  if (kernel_file) add_neighbours_of(file);
  std::vector<BuildRecipe> naming;
  for (const fs::path& database : find_compile_commands(folders)) {
    try {
      recorded_ = read_compile_commands(database);
    } catch (const Error& error) {
      log::warn(std::string("its flags are not used: ") + error.what());
      continue;
    }
    for (const BuildRecipe& one : recorded_) add_neighbour(one.source);
    const std::set<std::string> includers = includers_of(file);
    std::ranges::copy_if(recorded_, std::back_inserter(naming), [&](const BuildRecipe& one) {
      if (kernel_file) return one.source == file || includers.contains(one.source);
      return one.source.ends_with(".cu") && has_name(one.source, kernel);
    });
    if (!naming.empty()) break;
    recorded_.clear();
  }
  if (!naming.empty()) add_neighbours_of(naming.front().source);
  if (!kernel_file && !naming.empty()) candidates_.push_back(naming);
  if (kernel_file) order_candidates(file, program);
}

void SourceSearch::add_neighbour(const std::string& path) {
  constexpr uintmax_t most_bytes = 4 << 20;
  std::error_code failure;
  if (neighbours_.contains(path) || fs::file_size(path, failure) > most_bytes) return;
  Neighbour& neighbour = neighbours_[path] = {read_system_file(path).value_or("")};
  neighbour.includes = included_names(neighbour.text);
}

// From the folder above its own, which is where src/ and include/ meet. The nearest come first.
void SourceSearch::add_neighbours_of(const fs::path& file) {
  constexpr size_t most_files = 2000;
  constexpr size_t most_folders = 500;
  add_neighbour(file);
  std::deque<fs::path> folders{file.parent_path()};
  if (folders.front().parent_path().has_relative_path()) folders.push_back(folders.front().parent_path());
  for (size_t next = 0, files = 0; next < std::min(folders.size(), most_folders) && files < most_files; ++next) {
    for (const fs::path& entry : entries_of(folders[next])) {
      std::error_code ignored;
      if (fs::is_directory(fs::symlink_status(entry, ignored))) {
        if (entry != folders.front()) folders.push_back(entry);
      } else if (is_source_name(entry) && ++files < most_files) {
        add_neighbour(entry);
      }
    }
  }
}

std::set<std::string> SourceSearch::includers_of(const std::string& file) const {
  std::set<std::string> found;
  for (std::vector<std::string> open{file}; !open.empty();) {
    const std::string included = open.back();
    open.pop_back();
    const std::string file_name = fs::path(included).filename();
    for (const auto& neighbour : neighbours_) {
      const auto names_it = [&](const std::string& name) {
        return name.ends_with(file_name) && may_name(neighbour.first, name, included);
      };
      if (std::ranges::any_of(neighbour.second.includes, names_it) && found.insert(neighbour.first).second)
        open.push_back(neighbour.first);
    }
  }
  found.erase(file);
  return found;
}

bool SourceSearch::has_name(const std::string& file, const std::string& name) const {
  const auto found = neighbours_.find(file);
  if (found == neighbours_.end() || found->second.text.find(name) == std::string::npos) return false;
  const TokenizedSource source = tokenize(found->second.text);
  return has_token(source.tokens, name) || std::ranges::any_of(source.directives, [&](std::string_view directive) {
           return has_token(directive_words(directive), name);
         });
}

BuildRecipe SourceSearch::recipe_for(const std::string& file) const {
  const auto found = std::ranges::find(recorded_, file, &BuildRecipe::source);
  return found == recorded_.end() ? BuildRecipe{.source = file} : *found;
}

void SourceSearch::order_candidates(const std::string& file, const std::string& program) {
  std::vector<BuildRecipe> own;
  std::vector<BuildRecipe> named;
  std::vector<BuildRecipe> others;
  // One file may be compiled for several programs, each with its own flags.
  std::ranges::copy_if(recorded_, std::back_inserter(own), [&](const BuildRecipe& one) { return one.source == file; });
  if (own.empty() && has_name(file, "main")) own.push_back(recipe_for(file));
  for (const std::string& includer : includers_of(file)) {
    BuildRecipe recipe = recipe_for(includer);
    const bool is_outermost = includer.ends_with(".cu") && includers_of(includer).empty();
    if (recorded_.empty() ? !is_outermost : recipe.database.empty()) continue;
    (fs::path(includer).stem() == fs::path(program).stem() ? named : others).push_back(std::move(recipe));
  }
  candidates_ = {named, own, others};
  if (own.empty()) candidates_.push_back({recipe_for(file)});
}

std::optional<std::string> SourceSearch::other_user(const std::set<std::string>& unit,
                                                    const std::optional<std::string>& defining_file,
                                                    const std::set<std::string>& names) const {
  std::set<std::string> files = includers_of(defining_file.value_or(*unit.begin()));
  for (const auto& [path, neighbour] : neighbours_) {
    const bool is_beside = std::ranges::any_of(
        unit, [folder = fs::path(path).parent_path()](const fs::path& one) { return one.parent_path() == folder; });
    if (!defining_file && (recorded_.empty() ? is_beside : !recipe_for(path).database.empty())) files.insert(path);
  }
  // A header may count on its includer for the definition.
  for (const std::string& file : std::set(files)) {
    for (const std::string& name : neighbours_.at(file).includes) {
      for (const auto& [path, neighbour] : neighbours_) {
        if (path.ends_with(name.substr(name.rfind('/') + 1)) && may_name(file, name, path) && !unit.contains(file))
          files.insert(path);
      }
    }
  }
  const bool has_main = std::ranges::any_of(unit, [&](const std::string& one) { return has_name(one, "main"); });
  for (const std::string& file : files) {
    const auto is_in_it = [&](const std::string& name) { return has_name(file, name); };
    // A file with a second main is another program's.
    if (!unit.contains(file) && std::ranges::any_of(names, is_in_it) && !(has_main && is_in_it("main"))) return file;
  }
  return std::nullopt;
}

std::optional<std::string> find_header_folder(const std::string& source, const std::string& header) {
  constexpr int most_levels = 5;
  fs::path folder = fs::path(source).parent_path();
  for (int level = 0; level < most_levels && folder.has_relative_path(); ++level, folder = folder.parent_path()) {
    std::set<fs::path> places = entries_of(folder);
    places.insert(folder);
    for (const fs::path& place : places) {
      std::error_code ignored;
      if (fs::is_regular_file(place / header, ignored)) return real_path(place / "");
    }
  }
  return std::nullopt;
}

}  // namespace cudaprobe
