// Stands in for libnvidia-ml.so.1 to reach the health readings: card 0 has uncorrected ECC errors and supports little
// else, card 1 is off the bus, and card 2 is someone else's. Every function not listed here is missing, as in an old
// driver.
#include <nvml.h>

#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): as in nvml.h
nvmlReturn_t nvmlInit() {
  const char* const error = std::getenv("STANDIN_NVML_ERROR");
  return error == nullptr ? NVML_SUCCESS : static_cast<nvmlReturn_t>(std::strtol(error, nullptr, 10));
}

nvmlReturn_t nvmlDeviceGetCount(unsigned* deviceCount) {
  *deviceCount = 3;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  static int card = 0;
  if (index > 0) return index == 1 ? NVML_ERROR_GPU_IS_LOST : NVML_ERROR_NO_PERMISSION;
  *device = reinterpret_cast<nvmlDevice_t>(&card);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t /*device*/, char* name, unsigned length) {
  return std::snprintf(name, length, "Stand-in") > 0 ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t /*device*/, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType, unsigned long long* eccCounts) {
  *eccCounts = errorType == NVML_MEMORY_ERROR_TYPE_CORRECTED ? 17 : counterType == NVML_VOLATILE_ECC ? 2 : 5;
  return NVML_SUCCESS;
}

// Writes a zero as well, which must not be taken for an answer.
nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t /*device*/, unsigned* value) {
  *value = 0;
  return NVML_ERROR_NOT_SUPPORTED;
}
// NOLINTEND(readability-identifier-naming)
