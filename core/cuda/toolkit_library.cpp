#include "cuda/toolkit_library.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "cuda/driver.hpp"
#include "io/host.hpp"
#include "io/python_folders.hpp"
#include "io/wheels.hpp"

namespace cudaprobe {
namespace {

constexpr int built_with_major = CUDART_VERSION / 1000;
// The calls, structs and constants that we use are the same from CUDA 12 to this one. Compare headers to raise it.
constexpr int newest_known_major = 13;

std::string file_name_of(const char* stem, int major) { return fmt::format("{}.so.{}", stem, major); }

std::string how_to_install(const ToolkitLibrary& library) {
  return fmt::format("for {}, run '{}', or install {} from NVIDIA or conda-forge and set CUDA_HOME to its toolkit",
                     library.title, pip_command({library.wheel}, built_with_major), library.package);
}

std::optional<SharedLibrary> open_from_wheel(const ToolkitLibrary& library, const std::vector<int>& majors,
                                             const std::vector<std::filesystem::path>& packages) {
  for (const int major : majors) {
    const auto files = find_in_wheels(packages, library.wheel, major, "lib/" + file_name_of(library.stem, major));
    if (files.empty()) continue;
    // The library asks for its companion by name, which the loader may not find, or find in another release.
    for (const std::filesystem::path& beside : entries_of(files[0].parent_path())) {
      if (beside.filename().string().starts_with(file_name_of(library.companion, major)) && is_safe_to_load(beside)) {
        const SharedLibrary companion(beside);
      }
    }
    return SharedLibrary({files[0]}, {}, how_to_install(library));
  }
  return std::nullopt;
}

}  // namespace

std::vector<int> usable_majors(int driver_version) {
  // Our own comes first, since a later toolkit may have dropped this GPU.
  std::vector<int> majors{built_with_major};
  for (int major = built_with_major + 1; major <= newest_known_major; ++major) {
    if (driver_version == 0 || driver_version / 1000 >= major) majors.push_back(major);
  }
  return majors;
}

SharedLibrary open_toolkit_library(const ToolkitLibrary& library) {
  const std::vector<int> majors = usable_majors(driver_cuda_version());
  if (auto own = open_from_wheel(library, majors, own_package_folders())) return *own;
  std::vector<std::string> names;
  names.reserve(majors.size());
  for (const int major : majors) names.push_back(file_name_of(library.stem, major));
  SharedLibrary installed(names, toolkit_library_folders(), how_to_install(library));
  if (installed.is_loaded()) return installed;
  return open_from_wheel(library, majors, active_package_folders()).value_or(installed);
}

}  // namespace cudaprobe
