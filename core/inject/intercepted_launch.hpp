// A launch as the program asked the driver for it, whichever call it used.
#pragma once

#include <optional>

#include "inject/libraries.hpp"
#include "launch_spec/injection.hpp"

namespace cudaprobe {

struct InterceptedLaunch {
  std::string symbol;
  CUfunction function = nullptr;  // or the runtime's CUkernel
  CUstream stream = nullptr;
  LaunchExtents extents;
  bool cooperative = false;
  std::optional<Shape> cluster;
  void** arguments = nullptr;
  void** extra = nullptr;  // may hold the arguments instead, packed
};

InterceptedLaunch intercept_launch(CUpti_CallbackId call, const CUpti_CallbackData& data);

}  // namespace cudaprobe
