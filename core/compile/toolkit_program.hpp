// Runs nvcc, ptxas or nvlink.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace cudaprobe {

struct CompilerOutput {
  bool succeeded = false;
  std::string compiler;  // with its version
  std::string log;
  std::string stamp;  // changes when the compiler does
  CUDAPROBE_FIELDS(succeeded, compiler, log, stamp)
};

// Looks in $CUDA_HOME and the other toolkit folders, on PATH, and in NVIDIA's wheels. Throws a Refusal without it.
std::filesystem::path find_toolkit_program(const std::string& name);

// Its temporary files go to `scratch`. Also throws a CaseFailure when it misses the deadline.
CompilerOutput run_toolkit_program(const std::string& name, std::vector<std::string> arguments,
                                   const std::filesystem::path& scratch, double timeout_seconds);

// "13.0", from the program's --version. Throws a CaseFailure when it misses the deadline.
std::optional<std::string> toolkit_program_release(const std::filesystem::path& program, double timeout_seconds);

// NVRTC runs in a worker, since a compilation can be stopped only by ending its process.
struct NvrtcRequest {
  static constexpr std::string_view op = "nvrtc";
  using Reply = CompilerOutput;
  std::string source_path;
  std::string name;  // #include "x" looks beside it
  std::string cubin_path;
  std::string ptx_path;
  std::vector<std::string> options;
  std::string preprocessed_path;  // if given, only this is made
  CUDAPROBE_FIELDS(source_path, name, cubin_path, ptx_path, options, preprocessed_path)
};

// Changes when the program does, or those that nvcc runs.
std::string toolkit_program_stamp(const std::string& name);

}  // namespace cudaprobe
