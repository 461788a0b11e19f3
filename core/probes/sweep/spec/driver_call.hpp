// For the calls that load and place the user's kernel, which the runtime does not offer.
#pragma once

#include <cuda.h>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"

#define CHECKED_DRIVER_CALL(function, ...) \
  check_driver_call(CUDAPROBE_REQUIRE(driver_library(), function)(__VA_ARGS__), #function)

namespace cudaprobe {

// The driver's error numbers are the runtime's. Only a kernel's fault spoils the worker.
inline void check_driver_call(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) {
    throw Refusal(Status::skipped, "the blocks of a cooperative launch must all fit on the GPU at once");
  }
  const CudaError error(static_cast<cudaError_t>(result), call);
  if (error.status() == Status::crashed) throw CudaError(error);
  throw Refusal(Status::failed, error.what());
}

}  // namespace cudaprobe
