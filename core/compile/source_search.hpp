// Finds the file that a program's kernel was compiled in, and the other files that could share its constants.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/build_recipe.hpp"

namespace cudaprobe {

class SourceSearch {
 public:
  // `kernel_file` is where the kernel is defined, if that is known. `kernel` is its name without namespaces.
  SourceSearch(const std::optional<std::string>& kernel_file, const std::string& kernel, const std::string& program);

  // Files that the compiler may have been given, with their recorded flags. Each group is likelier than the next, and
  // nothing tells apart the files within one.
  const std::vector<std::vector<BuildRecipe>>& candidates() const { return candidates_; }

  // A file outside `unit` that sees what `defining_file` defines, and has one of these names. Without that file, they
  // are defined by the build's flags.
  std::optional<std::string> other_user(const std::set<std::string>& unit,
                                        const std::optional<std::string>& defining_file,
                                        const std::set<std::string>& names) const;

 private:
  struct Neighbour {
    std::string text;
    std::vector<std::string> includes;
  };

  void add_neighbour(const std::string& path);
  void add_neighbours_of(const std::filesystem::path& file);
  void order_candidates(const std::string& file, const std::string& program);
  // Directly, or through other files.
  std::set<std::string> includers_of(const std::string& file) const;
  bool has_name(const std::string& file, const std::string& name) const;
  BuildRecipe recipe_for(const std::string& file) const;

  std::vector<BuildRecipe> recorded_;
  std::map<std::string, Neighbour> neighbours_;
  std::vector<std::vector<BuildRecipe>> candidates_;
};

// The nearest folder around the source that has this header.
std::optional<std::string> find_header_folder(const std::string& source, const std::string& header);

}  // namespace cudaprobe
