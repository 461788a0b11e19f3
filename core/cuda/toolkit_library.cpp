#include "cuda/toolkit_library.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "cuda/driver.hpp"

namespace cudaprobe {
namespace {

constexpr int built_with_major = CUDART_VERSION / 1000;
// The calls, structs and constants that we use are the same from CUDA 12 to this one. Compare headers to raise it.
constexpr int newest_known_major = 13;

}  // namespace

std::vector<std::string> file_names_of(const ToolkitLibrary& library, int driver_version) {
  // Our own comes first, since a later toolkit may have dropped this GPU.
  std::vector<std::string> names{fmt::format("{}.so.{}", library.stem, built_with_major)};
  for (int major = built_with_major + 1; major <= newest_known_major; ++major) {
    if (driver_version == 0 || driver_version / 1000 >= major) {
      names.push_back(fmt::format("{}.so.{}", library.stem, major));
    }
  }
  return names;
}

std::string packages_of(const ToolkitLibrary& library) {
  return fmt::format("{0}-{1}-{2} from NVIDIA, or {0} with cuda-version={1}.{2} from conda-forge", library.package,
                     built_with_major, CUDART_VERSION % 1000 / 10);
}

SharedLibrary open_toolkit_library(const ToolkitLibrary& library) {
  return {file_names_of(library, driver_cuda_version()), toolkit_library_folders(),
          fmt::format("install {} ({}) and set CUDA_HOME to its toolkit", library.title, packages_of(library))};
}

}  // namespace cudaprobe
