// Runs nvcc or ptxas.
#pragma once

#include <filesystem>

#include "source/nvrtc.hpp"

namespace cudaprobe {

// Looks in $CUDA_HOME and the other toolkit folders, and then on PATH. Its temporary files go to `scratch`.
// Throws a Refusal when it is not installed, and a CaseFailure when it misses the deadline.
CompilerOutput run_toolkit_program(const std::string& name, std::vector<std::string> arguments,
                                   const std::filesystem::path& scratch, double timeout_seconds);

}  // namespace cudaprobe
