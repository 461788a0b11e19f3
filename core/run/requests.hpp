// What every probe asks of a worker. A probe with further needs declares its own requests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "run/case.hpp"

namespace cudaprobe {

struct Inventory {
  std::optional<std::string> driver_version;
  std::optional<std::string> driver_cuda_version;
  std::optional<std::string> runtime_version;
  std::optional<std::string> module_loading;
  std::vector<DeviceInfo> devices;
  CUDAPROBE_FIELDS(driver_version, driver_cuda_version, runtime_version, module_loading, devices)
};

// Lists the GPUs, without making a context.
struct DiscoverRequest {
  static constexpr std::string_view op = "discover";
  using Reply = Inventory;
  CUDAPROBE_FIELDS()
};

// Adds what only NVML knows.
struct NvmlFactsRequest {
  static constexpr std::string_view op = "nvml-facts";
  using Reply = Inventory;
  Inventory inventory;
  CUDAPROBE_FIELDS(inventory)
};

// Makes a context. A worker serves one GPU for its whole life.
struct OpenRequest {
  static constexpr std::string_view op = "open";
  using Reply = bool;
  DeviceInfo device;
  CUDAPROBE_FIELDS(device)
};

// One result for each case, in order.
struct MeasureRequest {
  static constexpr std::string_view op = "measure";
  using Reply = std::vector<Result>;
  CaseGroup cases;
  CUDAPROBE_FIELDS(cases)
};

}  // namespace cudaprobe
