// How NVIDIA's software is set up on this machine, read from files alone.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/checkup.hpp"

namespace cudaprobe {

// The PCI bus, the kernel module, the device nodes, the container and the variables. `root` is for tests.
Software describe_installation(const std::filesystem::path& root = "/");

// What the path of a loaded libcuda tells: where it leads, its version, and whether it is a compatibility copy.
DriverLibrary describe_library_file(const std::filesystem::path& path);

}  // namespace cudaprobe
