// Opens cuBLAS, NVRTC or CUPTI from whichever toolkit this machine has.
#pragma once

#include <string>
#include <vector>

#include "cuda/shared_library.hpp"

namespace cudaprobe {

struct ToolkitLibrary {
  const char* title;
  const char* stem;     // its file's name, up to ".so"
  const char* package;  // conda-forge's name, which NVIDIA's packages follow with a release
};

inline constexpr ToolkitLibrary toolkit_cublas{"cuBLAS", "libcublas", "libcublas"};
inline constexpr ToolkitLibrary toolkit_nvrtc{"NVRTC", "libnvrtc", "cuda-nvrtc"};
inline constexpr ToolkitLibrary toolkit_cupti{"CUPTI", "libcupti", "cuda-cupti"};

// The files that will do, best first. `driver_version` is as from driver_cuda_version(), and 0 rules none out.
std::vector<std::string> file_names_of(const ToolkitLibrary& library, int driver_version = 0);

// "libcublas-12-9 from NVIDIA, or libcublas with cuda-version=12.9 from conda-forge"
std::string packages_of(const ToolkitLibrary& library);

// Where none loads, using the result throws a Refusal that says what to install.
SharedLibrary open_toolkit_library(const ToolkitLibrary& library);

}  // namespace cudaprobe
