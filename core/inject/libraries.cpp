#include "inject/libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <set>

#include "io/files.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

void* cupti_handle = nullptr;

// Where pip puts it, in each Python environment that the program has loaded something from.
std::vector<std::string> python_cupti_folders(int major) {
  std::set<std::string> environments;
  for (const std::string& line : split(read_system_file("/proc/self/maps").value_or(""), "\n")) {
    const size_t path = line.find('/');
    const size_t end = line.rfind("-packages/");
    if (path < end && end != std::string::npos) environments.insert(line.substr(path, end - path) + "-packages/");
  }
  std::vector<std::string> folders;
  for (const std::string& root : environments) {
    folders.insert(folders.end(), {root + fmt::format("nvidia/cu{}/lib", major), root + "nvidia/cuda_cupti/lib"});
  }
  return folders;
}

}  // namespace

void open_cupti(const std::vector<std::string>& toolkit_folders) {
  constexpr int oldest_major = 12;
  int driver_version = 0;
  CHECKED_DRIVER(cuDriverGetVersion, &driver_version);
  const int newest_major = driver_version / 1000;
  const auto try_each = [&](const auto& open) {
    for (int major = newest_major; major >= oldest_major && cupti_handle == nullptr; --major) {
      open(major, fmt::format("libcupti.so.{}", major));
    }
  };
  const auto open = [](const std::filesystem::path& path, int flags = 0) {
    if (cupti_handle == nullptr) cupti_handle = ::dlopen(path.c_str(), RTLD_LAZY | flags);
  };
  try_each([&](int /*major*/, const std::string& name) { open(name, RTLD_NOLOAD); });
  try_each([&](int major, const std::string& name) {
    for (const std::filesystem::path folder : python_cupti_folders(major)) open(folder / name);
  });
  try_each([&](int /*major*/, const std::string& name) {
    open(name);
    for (const std::filesystem::path folder : toolkit_folders) open(folder / name);
  });
  if (cupti_handle != nullptr) return;
  throw Error(ErrorCategory::measurement,
              {"cupti_missing",
               fmt::format("libcupti.so.{} was not found, and it is what shows a program's launches", newest_major),
               fmt::format("Install the CUDA Toolkit's CUPTI and set CUDA_HOME to the toolkit, or put its folder in "
                           "LD_LIBRARY_PATH. For a Python program, run 'pip install nvidia-cuda-cupti{}'.",
                           newest_major == oldest_major ? "-cu12" : "")});
}

void* driver_symbol(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const address = driver == nullptr ? nullptr : ::dlsym(driver, name);
  if (address == nullptr) throw CaptureRefusal(fmt::format("the driver has no {}", name));
  return address;
}

void* cupti_symbol(const char* name) {
  void* const address = ::dlsym(cupti_handle, name);
  if (address == nullptr) check_cupti(CUPTI_ERROR_API_NOT_IMPLEMENTED, name);
  return address;
}

void check_driver(CUresult result, const std::string& what) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  static_cast<void>(DRIVER(cuGetErrorString)(result, &text));
  throw CaptureRefusal(
      fmt::format("{}: {} (CUDA error {})", what, text == nullptr ? "" : text, static_cast<int>(result)));
}

void check_cupti(CUptiResult result, const std::string& call) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || result == CUPTI_ERROR_MAX_LIMIT_REACHED) {
    throw Error(ErrorCategory::measurement, {"cupti_in_use", "the program holds CUPTI itself, and it serves only one",
                                             "Turn off the program's own profiler, such as torch.profiler."});
  }
  throw Error(ErrorCategory::measurement,
              {"cupti_failed", fmt::format("{} gave CUPTI error {}", call, static_cast<int>(result)),
               "CUPTI must be new enough for this GPU, and no newer than the driver."});
}

}  // namespace cudaprobe
