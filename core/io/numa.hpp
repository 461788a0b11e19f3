// Keeps host buffers next to the GPU, since a copy that crosses sockets is slower and varies from run to run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace cudaprobe {

// Nothing where the firmware does not say, as in most virtual machines. `root` is for tests.
std::optional<int64_t> numa_node_of(const std::string& pci_address, const std::filesystem::path& root = "/");

// Makes this thread, and those it starts, allocate on the node and run on those of its cores that they may use. A
// memory policy that the user set is left alone. Never fails: returns what was applied, or why nothing was.
std::string prefer_numa_node(std::optional<int64_t> node, const std::filesystem::path& root = "/");

}  // namespace cudaprobe
