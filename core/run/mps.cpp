#include "run/mps.hpp"

#include <fmt/format.h>

#include "io/log.hpp"

namespace cudaprobe {

void warn_of_mps(const DeviceInfo& device) {
  if (device.mps != true) return;
  log::warn(
      fmt::format("GPU {} is shared through MPS: if this kernel faults or hangs, it can take the other clients with it",
                  device.index));
}

}  // namespace cudaprobe
