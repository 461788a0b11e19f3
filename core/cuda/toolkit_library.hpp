// Opens cuBLAS or NVRTC from whichever toolkit or wheels this machine has.
#pragma once

#include <string>
#include <vector>

#include "cuda/shared_library.hpp"

namespace cudaprobe {

struct ToolkitLibrary {
  const char* title;
  const char* stem;       // its file's name, up to ".so"
  const char* companion;  // the same, of the library that it loads and that must be of its own release
  const char* package;    // conda-forge's name, which NVIDIA's packages follow with a release
  const char* wheel;      // as find_in_wheels names it
};

inline constexpr ToolkitLibrary toolkit_cublas{"cuBLAS", "libcublas", "libcublasLt", "libcublas", "cublas"};
inline constexpr ToolkitLibrary toolkit_nvrtc{"NVRTC", "libnvrtc", "libnvrtc-builtins", "cuda-nvrtc", "cuda-nvrtc"};

// The major versions that will do, best first. `driver_version` is as from driver_cuda_version(), and 0 rules none out.
std::vector<int> usable_majors(int driver_version);

// Wheels that were installed beside cudaprobe come first. The active environment's come last, so that activating one
// does not change what is measured. Where none loads, using the result throws a Refusal that says what to install.
SharedLibrary open_toolkit_library(const ToolkitLibrary& library);

}  // namespace cudaprobe
