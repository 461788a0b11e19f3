// Where a Python environment keeps its packages. This reads files only, and starts no interpreter.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaprobe {

// In order of name, and none where the folder cannot be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// The value in a line such as "cuda: Optional[str] = '12.8'" or "home = /usr/bin".
std::optional<std::string> assigned_value(const std::filesystem::path& file, std::string_view name);

// Nothing when no folder of PATH has it.
std::optional<std::filesystem::path> find_on_path(const std::string& name);

// That of the activated environment, or else the python3 on PATH.
std::optional<std::filesystem::path> active_interpreter();

// In the order in which that interpreter searches them.
std::vector<std::filesystem::path> package_folders_of(const std::filesystem::path& interpreter);

// Those of the environment into which pip or uv installed this copy of cudaprobe. None if it came another way.
std::vector<std::filesystem::path> own_package_folders(const std::filesystem::path& program = "/proc/self/exe");

// Those of the active interpreter. None if it was found through the current folder.
std::vector<std::filesystem::path> active_package_folders();

}  // namespace cudaprobe
