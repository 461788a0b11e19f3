#include "cupti/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <set>

#include "base/text.hpp"
#include "io/files.hpp"
#include "io/host.hpp"
#include "io/python_folders.hpp"
#include "io/wheels.hpp"

namespace cudaprobe {
namespace {

void* cupti_handle = nullptr;
int cupti_major = 0;

// The Python environments that this process has loaded something from.
std::vector<std::filesystem::path> mapped_package_folders() {
  std::set<std::filesystem::path> folders;
  for (const std::string& line : split(read_system_file("/proc/self/maps").value_or(""), "\n")) {
    const size_t path = line.find('/');
    const size_t end = line.rfind("-packages/");
    if (path < end && end != std::string::npos) folders.insert(line.substr(path, end - path) + "-packages");
  }
  return {folders.begin(), folders.end()};
}

struct CuptiFile {
  int major = 0;
  std::filesystem::path path;  // a bare name is left to the loader
  int flags = 0;
};

std::vector<CuptiFile> cupti_files(const CuptiSearch& search) {
  std::vector<CuptiFile> files;
  const auto name = [](int major) { return fmt::format("libcupti.so.{}", major); };
  const auto add_wheels = [&](const std::vector<std::filesystem::path>& packages, int major) {
    for (const auto& path : find_in_wheels(packages, "cuda-cupti", major, "lib/" + name(major))) {
      files.push_back({major, path});
    }
  };
  for (const int major : search.majors) files.push_back({major, name(major), RTLD_NOLOAD});
  const auto mapped = mapped_package_folders();
  for (const int major : search.majors) add_wheels(mapped, major);
  const auto active = active_package_folders();
  for (const int major : search.majors) {
    add_wheels(search.own_packages, major);
    files.push_back({major, name(major)});
    for (const auto& folder : toolkit_library_folders()) files.push_back({major, folder / name(major)});
    add_wheels(active, major);
  }
  return files;
}

std::filesystem::path cupti_path() {
  link_map* entry = nullptr;
  return ::dlinfo(cupti_handle, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 ? entry->l_name : "CUPTI";
}

CuptiError cupti_missing(const std::string& message, int major, const char* pip_options = "") {
  return CuptiError({"cupti_missing", message,
                     fmt::format("Install CUPTI 12.6 or later: run '{}{}', or install cuda-cupti from NVIDIA or "
                                 "conda-forge and set CUDA_HOME to its toolkit.",
                                 pip_command({"cuda-cupti"}, major), pip_options)});
}

CuptiError cupti_too_old(const char* symbol, int major_to_install) {
  return cupti_missing(fmt::format("{} is too old: it has no {}", cupti_path().string(), symbol), major_to_install,
                       " --upgrade");
}

ErrorInfo explain_cupti_error(CUptiResult result, const char* call) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return {"cupti_failed", "the driver lets only administrators read them",
              "Run it with sudo, or start the container with --cap-add SYS_ADMIN. To let every user read them, load "
              "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0."};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return {"cupti_failed", "this virtual GPU does not allow profiling",
              "Ask the host's administrator to enable profiling for it."};
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return {"cupti_failed", "confidential computing does not allow profiling",
              "Use a GPU that has it off, or in its devtools mode."};
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
      return {"cupti_failed", "CUPTI does not support CMP mining cards", "Use another GPU."};
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
      return {"cupti_failed", "CUPTI cannot profile this MIG instance",
              "Use a whole GPU, or a GPU instance that is not divided further."};
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED:
      return {"cupti_failed", "CUPTI cannot profile GPUs that are joined by SLI", "Turn SLI off."};
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return {"cupti_failed", "CUPTI cannot profile this GPU under WSL",
              "Update Windows and its NVIDIA driver, or use Linux itself."};
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MAX_LIMIT_REACHED:
    case CUPTI_ERROR_OLD_PROFILER_API_INITIALIZED:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return {"cupti_in_use", "another profiler holds CUPTI, which serves only one",
              "Turn off the program's own profiler, such as torch.profiler. Run it without Nsight, and pause DCGM with "
              "'dcgmi profile --pause'."};
    default:
      return {"cupti_failed", fmt::format("{} failed with CUPTI error {}", call, static_cast<int>(result)),
              "CUPTI must be as new as the GPU, and no newer than the driver. Counters may need root, and a sandbox "
              "such as gVisor may give none."};
  }
}

}  // namespace

std::filesystem::path open_cupti(const CuptiSearch& search) {
  const auto will_do = [&] {
    return cupti_handle != nullptr && (search.needed == nullptr || ::dlsym(cupti_handle, search.needed) != nullptr);
  };
  if (will_do()) return cupti_path();
  for (const CuptiFile& file : cupti_files(search)) {
    // One that is too old stays loaded, which does no harm while nothing calls it.
    void* const handle = ::dlopen(file.path.c_str(), RTLD_LAZY | file.flags);
    if (handle == nullptr) continue;
    cupti_handle = handle;
    cupti_major = file.major;
    if (will_do()) return cupti_path();
  }
  if (cupti_handle != nullptr) throw cupti_too_old(search.needed, search.majors.at(0));
  throw cupti_missing(fmt::format("libcupti.so.{} was not found", search.majors.at(0)), search.majors.at(0));
}

void* cupti_symbol(const char* name) {
  if (void* const address = ::dlsym(cupti_handle, name)) return address;
  throw cupti_too_old(name, cupti_major);
}

void check_cupti(CUptiResult result, const char* call) {
  if (result != CUPTI_SUCCESS) throw CuptiError(explain_cupti_error(result, call));
}

}  // namespace cudaprobe
