// Compiles with NVRTC. It runs in a worker, since a compilation can be stopped only by ending its process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/toolkit_program.hpp"
#include "model/fields.hpp"

namespace cudaprobe {

struct NvrtcRequest {
  static constexpr std::string_view op = "nvrtc";
  using Reply = CompilerOutput;
  std::string source_path;
  std::string cubin_path;
  std::string ptx_path;
  std::vector<std::string> options;
  CUDAPROBE_FIELDS(source_path, cubin_path, ptx_path, options)
};

// Changes when another NVRTC would be loaded. It loads none.
std::string nvrtc_stamp();

// Throws a Refusal when NVRTC is not installed.
CompilerOutput compile_with_nvrtc(const NvrtcRequest& request);

}  // namespace cudaprobe
