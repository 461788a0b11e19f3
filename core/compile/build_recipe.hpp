// How a program's source file was compiled, as compile_commands.json records it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compile/toolchain.hpp"

namespace cudaprobe {

// Its paths are absolute.
struct BuildRecipe {
  std::string source;
  CompileOptions options;
  Macros macros;
  std::vector<std::string> forced_headers;
  std::vector<std::string> library_folders;  // those of the include folders that were given as system ones
  std::string database;                      // where it is recorded; empty if nowhere
};

// Takes only the flags that decide device code, and none that names a program to run. Throws a bad_input error.
std::vector<BuildRecipe> read_compile_commands(const std::filesystem::path& path);

// Those in these folders, in the folders above them and in their build folders, the nearest first.
std::vector<std::filesystem::path> find_compile_commands(const std::vector<std::filesystem::path>& folders);

// Absolute, and with the links in its folder followed, so that two names for one file are equal.
std::string real_path(const std::filesystem::path& path);

}  // namespace cudaprobe
