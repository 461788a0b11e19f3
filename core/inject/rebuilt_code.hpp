// A candidate's own code, built from the program's source at another block.
//
// It runs on the driver thread while the GPU is idle. Each step throws a CaptureRefusal.
#pragma once

#include <vector>

#include "inject/loaded_code.hpp"
#include "trace/launch_check.hpp"

namespace cudaprobe {

// It stays loaded in the current context, which may be gone by the time that this is.
class RebuiltCode {
 public:
  explicit RebuiltCode(const RebuiltKernel& kernel);

  CUfunction function() const { return function_; }

  // Its module has its own copies of the program's variables. They take the program's values before a trial, and
  // what the trial wrote goes back, so that it is compared and undone like any other output.
  void take_variables(const LaunchedCode& program, CUstream stream) const;
  void return_variables(const LaunchedCode& program, CUstream stream) const;

 private:
  void copy_variables(const LaunchedCode& program, CUstream stream, bool to_program) const;

  Cubin cubin_;
  CubinKernel kernel_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

}  // namespace cudaprobe
