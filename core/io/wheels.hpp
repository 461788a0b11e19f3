// Finds the parts of the CUDA Toolkit that pip has installed from NVIDIA's wheels, and says how to install the others.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cudaprobe {

// It exists, does not depend on the current folder, and was not put in a shared folder such as /tmp by another user.
bool is_safe_to_load(const std::filesystem::path& path);

// `packages` are folders such as site-packages. A `part` is a wheel's name without "nvidia-" and "-cu12", such as
// "cuda-cupti", and `relative` is a path inside it, such as "lib/libcupti.so.12". Returns those that are safe to load.
std::vector<std::filesystem::path> find_in_wheels(const std::vector<std::filesystem::path>& packages,
                                                  const std::string& part, int major, const std::string& relative);

// The header folders for this major version of CUDA, in our own environment and then the active one.
std::vector<std::filesystem::path> wheel_include_folders(int major);

bool is_in_wheel(const std::filesystem::path& path);

// By its name in an #include. It knows those that kernels commonly use.
bool is_toolkit_header(const std::string& header);

// "pip install nvidia-cublas-cu12"
std::string pip_command(const std::vector<std::string>& parts, int major);

}  // namespace cudaprobe
