#include "cuda/nvml.hpp"

#if __has_include(<nvml.h>)

#include <nvml.h>

#include <array>

#include "cuda/shared_library.hpp"

// True when NVML has this function and it succeeds.
#define NVML_ANSWERS(function, ...) nvml_answers(CUDAPROBE_FIND(nvml_library(), function), __VA_ARGS__)

namespace cudaprobe {
namespace {

const SharedLibrary& nvml_library() {
  static const SharedLibrary library("libnvidia-ml.so.1");
  return library;
}

bool nvml_started() {
  static const auto initialise = CUDAPROBE_FIND(nvml_library(), nvmlInit);
  static const bool started = initialise != nullptr && initialise() == NVML_SUCCESS;
  return started;
}

template <class Function, class... Arguments>
bool nvml_answers(Function* function, Arguments... arguments) {
  return nvml_started() && function != nullptr && function(arguments...) == NVML_SUCCESS;
}

// The whole card: a MIG instance answers few questions itself. Corrects the UUID's prefix for one.
nvmlDevice_t find_card(DeviceInfo& device) {
  nvmlDevice_t handle = nullptr;
  if (!device.uuid) return nullptr;
  if (NVML_ANSWERS(nvmlDeviceGetHandleByUUID, device.uuid->c_str(), &handle)) {
    device.mig = false;
    return handle;
  }
  const std::string instance_uuid = "MIG" + device.uuid->substr(3);
  if (!NVML_ANSWERS(nvmlDeviceGetHandleByUUID, instance_uuid.c_str(), &handle)) return nullptr;
  device.uuid = instance_uuid;
  device.mig = true;
  nvmlDevice_t card = nullptr;
  return NVML_ANSWERS(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, handle, &card) ? card : nullptr;
}

}  // namespace

std::optional<std::string> nvml_driver_version() {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> version{};
  if (!NVML_ANSWERS(nvmlSystemGetDriverVersion, version.data(), unsigned{version.size()})) return std::nullopt;
  return version.data();
}

void add_nvml_facts(DeviceInfo& device) {
  nvmlDevice_t card = find_card(device);
  if (card == nullptr) return;
  unsigned value = 0;
  if (NVML_ANSWERS(nvmlDeviceGetMaxPcieLinkGeneration, card, &value) && value > 0) device.pcie_max_generation = value;
  if (NVML_ANSWERS(nvmlDeviceGetMaxPcieLinkWidth, card, &value) && value > 0) device.pcie_max_width = value;
  if (nvmlEnableState_t mode{}; NVML_ANSWERS(nvmlDeviceGetPersistenceMode, card, &mode)) {
    device.persistence_mode = mode == NVML_FEATURE_ENABLED;
  }
}

}  // namespace cudaprobe

#else  // Built without the header, which CMake warns about.

namespace cudaprobe {

std::optional<std::string> nvml_driver_version() { return std::nullopt; }
void add_nvml_facts(DeviceInfo& /*device*/) {}

}  // namespace cudaprobe

#endif
