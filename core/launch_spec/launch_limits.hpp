// Whether a launch is legal, decided before it is tried so that the reason can name the limit.
#pragma once

#include <optional>
#include <string>

#include "model/device.hpp"
#include "model/shape.hpp"

namespace cudaprobe {

// What the compiler made of a kernel.
struct KernelResources {
  int64_t registers = 0;
  int64_t static_shared_bytes = 0;
  int64_t local_bytes = 0;
  std::optional<int64_t> launch_bound;  // the most threads that __launch_bounds__ allows
};

struct LaunchShape {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  int64_t dynamic_shared_bytes = 0;
};

// The most threads per block that fit in the register file.
int64_t threads_allowed_by_registers(const DeviceInfo& device, int64_t registers_per_thread);

// The limit that this block breaks whatever the kernel, or nothing.
std::optional<std::string> block_obstacle(const DeviceInfo& device, const Dim3& block);

// The limit that this launch breaks, or nothing.
std::optional<std::string> launch_obstacle(const DeviceInfo& device, const KernelResources& kernel,
                                           const LaunchShape& shape);

}  // namespace cudaprobe
