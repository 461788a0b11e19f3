// One build of the user's file on the GPU, with its variables set.
#pragma once

#include <cuda.h>

#include <memory>
#include <vector>

#include "probes/sweep/spec/tracked_array.hpp"

namespace cudaprobe {

class LoadedCubin {
 public:
  LoadedCubin(const Gpu& gpu, const LaunchConfiguration& order, const std::vector<VariableInput>& variables,
              const std::vector<void*>& addresses);

  // Throws a Refusal when the driver turns the launch down.
  void launch(const LaunchConfiguration& order, std::vector<void*>& arguments);

  // Those that a kernel can write.
  const std::vector<TrackedArray>& variables() const { return variables_; }

 private:
  struct Unloader {
    void operator()(CUmodule module) const;
  };

  const Gpu* gpu_;
  std::unique_ptr<CUmod_st, Unloader> module_;
  CUfunction function_ = nullptr;
  int64_t allowed_shared_bytes_ = 0;
  std::vector<TrackedArray> variables_;
};

}  // namespace cudaprobe
