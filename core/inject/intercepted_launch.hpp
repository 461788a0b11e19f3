// A launch as the program asked the driver for it, whichever call it used.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "binary/cubin.hpp"
#include "inject/driver.hpp"
#include "trace/injection.hpp"

namespace cudaprobe {

struct InterceptedLaunch {
  std::string symbol;
  CUfunction function = nullptr;  // or the runtime's CUkernel
  CUstream stream = nullptr;
  LaunchGeometry geometry;
  bool cooperative = false;
  std::optional<Dim3> cluster;
  void** arguments = nullptr;
  void** extra = nullptr;  // may hold the arguments instead, packed
  bool is_in_graph = false;
  // Starts the work that must come first and is not under way yet, which is that of a graph's earlier nodes.
  std::function<void()> catch_up = [] {};
};

// The one that runs in the current context. It calls the driver.
CUfunction function_of(const InterceptedLaunch& launch);

InterceptedLaunch intercept_launch(CUpti_CallbackId call, const CUpti_CallbackData& data);

// Only within the launch's callback. Throws a CaptureRefusal.
std::vector<std::string> argument_bytes(const InterceptedLaunch& launch, const CubinKernel& kernel);

// Eight bytes of an argument, which may be an address.
struct ArgumentWord {
  uint64_t value = 0;
  int64_t position = 0;
  int64_t offset = 0;
  bool is_whole = false;  // the argument has no more
};

// The lowest value first.
std::vector<ArgumentWord> words_of(const std::vector<std::string>& arguments);

}  // namespace cudaprobe
