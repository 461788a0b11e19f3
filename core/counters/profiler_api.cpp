#include "counters/profiler_api.hpp"

#include <algorithm>

#include "cuda/driver.hpp"
#include "cuda/toolkit_library.hpp"
#include "hardware/architecture.hpp"
#include "io/python_folders.hpp"

#ifdef CUDAPROBE_HAS_PROFILER_API
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#endif

namespace cudaprobe {

std::vector<int> cupti_majors_for(const DeviceInfo& device, std::vector<int> usable) {
  // A process can hold only one CUPTI, so there is no second try. CUPTI 12 lacks some Blackwell chips, and
  // counts no kernel under a CUDA 13 driver. CUPTI 13 starts at Turing.
  if (sm_version(device) >= 75) std::ranges::reverse(usable);
  return usable;
}

std::string start_profiler([[maybe_unused]] const DeviceInfo& device) {
#ifdef CUDAPROBE_HAS_PROFILER_API
  // An older CUPTI has the first calls but not the later ones.
  std::filesystem::path path = open_cupti({cupti_majors_for(device, usable_majors(driver_cuda_version())),
                                           own_package_folders(), "cuptiRangeProfilerEnable"});
  // CUPTI opens this by its bare name, which the loader may not find, or find in another version.
  const SharedLibrary metrics(path.replace_filename("libnvperf_host.so"));
  auto start = CUPTI_PARAMS(CUpti_Profiler_Initialize_Params, pPriv);
  CHECKED_CUPTI(cuptiProfilerInitialize, &start);
  auto chip = CUPTI_PARAMS(CUpti_Device_GetChipName_Params, pChipName);
  chip.deviceIndex = static_cast<size_t>(device.index);
  CHECKED_CUPTI(cuptiDeviceGetChipName, &chip);
  return chip.pChipName;
#else
  throw CuptiError(
      {"cupti_missing", "this build's CUPTI headers are too old", "Build cudaprobe with CUDA 12.6 or later."});
#endif
}

CUcontext context_to_profile() {
  CUcontext context = nullptr;
  if (CUDAPROBE_REQUIRE(driver_library(), cuCtxGetCurrent)(&context) != CUDA_SUCCESS || context == nullptr)
    throw std::logic_error("counters need a context");
  return context;
}

}  // namespace cudaprobe
