// What `links` asks of its worker, which holds a context on every GPU.
#pragma once

#include <string_view>
#include <vector>

#include "model/device.hpp"
#include "model/topology.hpp"
#include "run/case.hpp"

namespace cudaprobe {

// Any worker answers it, with or without a context.
struct TopologyRequest {
  static constexpr std::string_view op = "topology";
  using Reply = Topology;
  std::vector<DeviceInfo> devices;
  CUDAPROBE_FIELDS(devices)
};

struct EndpointRequest {
  static constexpr std::string_view op = "endpoint";
  using Reply = bool;
  DeviceInfo device;
  int64_t buffer_bytes = 0;
  CUDAPROBE_FIELDS(device, buffer_bytes)
};

// Every GPU that takes part has had its EndpointRequest.
struct LinkRequest {
  static constexpr std::string_view op = "link";
  using Reply = Result;
  Case planned;
  std::vector<int64_t> others;  // the peer, or the GPUs that copy at the same time
  CUDAPROBE_FIELDS(planned, others)
};

}  // namespace cudaprobe
