// The numbers in source text that could be a block's size: those of macros, constants and template arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/compiled.hpp"

namespace cudaprobe {

struct SourceConstant {
  std::string name;  // for a template argument, the template's
  bool is_template_argument = false;
  int64_t value = 0;
  std::string suffix;  // "u"
  SourcePlace place;
  // Its one literal. For a kernel's template argument, also those that equal it in the launches.
  std::vector<std::string_view> literals;
};

// They point into the text. Code that the preprocessor would skip has them too.
std::vector<SourceConstant> find_constants(const std::string& path, std::string_view text);

// A spelling of the constant's value that the preprocessor takes as that number, and that still shows which constant it
// is afterwards. `rank` counts the constants that have this value.
std::string tagged_literal(int64_t value, size_t rank);

// Nothing unless it is an integer literal.
std::optional<int64_t> literal_value(std::string_view token);

}  // namespace cudaprobe
