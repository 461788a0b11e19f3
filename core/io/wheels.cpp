#include "io/wheels.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "io/python_folders.hpp"

namespace cudaprobe {
namespace {

// Whoever owns the running program is trusted already, which keeps an environment usable under sudo.
bool is_trusted_owner(uid_t owner) {
  struct stat program {};
  return owner == 0 || owner == ::geteuid() || (::stat("/proc/self/exe", &program) == 0 && owner == program.st_uid);
}

bool could_be_planted(std::filesystem::path path) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    struct stat entry {};
    struct stat folder {};
    if (::lstat(path.c_str(), &entry) != 0 || ::stat(path.parent_path().c_str(), &folder) != 0) return true;
    if (S_ISREG(entry.st_mode) && (entry.st_mode & S_IWOTH) != 0) return true;
    // Anyone may add to a folder that all can write, so there the entry's owner decides.
    if ((folder.st_mode & S_IWOTH) != 0 && !is_trusted_owner(entry.st_uid)) return true;
  }
  return false;
}

}  // namespace

bool is_safe_to_load(const std::filesystem::path& path) {
  std::error_code missing;
  const std::filesystem::path target = std::filesystem::canonical(path, missing);
  return path.is_absolute() && !missing && !could_be_planted(path) && !could_be_planted(target);
}

std::vector<std::filesystem::path> find_in_wheels(const std::vector<std::filesystem::path>& packages,
                                                  const std::string& part, int major, const std::string& relative) {
  // CUDA 12's wheels have a folder each, and later ones share one.
  const std::string name = major == 12 ? replace_all(part, "-", "_") : fmt::format("cu{}", major);
  std::vector<std::filesystem::path> found;
  for (const std::filesystem::path& folder : packages) {
    std::filesystem::path path = folder / "nvidia" / name / relative;
    if (is_safe_to_load(path)) found.push_back(std::move(path));
  }
  return found;
}

std::vector<std::filesystem::path> wheel_include_folders(int major) {
  std::vector<std::filesystem::path> folders;
  for (const auto& packages : {own_package_folders(), active_package_folders()}) {
    for (const char* part : {"cuda-runtime", "cuda-cccl", "cuda-nvcc"}) {
      for (std::filesystem::path& folder : find_in_wheels(packages, part, major, "include")) {
        if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(std::move(folder));
      }
    }
  }
  return folders;
}

bool is_in_wheel(const std::filesystem::path& path) {
  return path.native().find("-packages/nvidia/") != std::string::npos;
}

bool is_toolkit_header(const std::string& header) {
  constexpr std::array starts{
      "cooperative_groups", "crt/",  "cub/", "cuComplex.h", "cuda_bf16.h",   "cuda_fp", "cuda_pipeline", "cuda_runtime",
      "math_constants.h",   "mma.h", "nv/",  "thrust/",     "vector_types.h"};
  // A project may have a folder of this name too, but libcu++'s headers have no extension.
  if (header.starts_with("cuda/")) return header.find('.') == std::string::npos;
  return std::ranges::any_of(starts, [&](const char* start) { return header.starts_with(start); });
}

std::string pip_command(const std::vector<std::string>& parts, int major) {
  std::string command = "pip install";
  for (const std::string& part : parts) {
    // CUDA 12 has crt/ in the compiler's wheel. From 13 on, a name alone would bring the newest CUDA's.
    command += major == 12 ? fmt::format(" nvidia-{}-cu12", part == "cuda-crt" ? "cuda-nvcc" : part)
                           : fmt::format(" nvidia-{}~={}.0", part, major);
  }
  return command;
}

}  // namespace cudaprobe
