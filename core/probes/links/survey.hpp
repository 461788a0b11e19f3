// Reads the topology. It makes no context and puts no load on a GPU.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/topology.hpp"

namespace cudaprobe {

// In a worker, since it starts the driver. The parent sends a TopologyRequest.
Topology read_topology(const std::vector<DeviceInfo>& devices);

// Linux's part: the path, ACS, the IOMMU and the cores. `root` is for tests.
void add_pci_tree(const std::vector<DeviceInfo>& devices, Topology& topology, const std::filesystem::path& root = "/");

}  // namespace cudaprobe
