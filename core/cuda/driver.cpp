#include "cuda/driver.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "analysis/diagnosis.hpp"
#include "io/host.hpp"

namespace cudaprobe {

const SharedLibrary& driver_library() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

int driver_cuda_version() {
  const auto get_version = CUDAPROBE_FIND(driver_library(), cuDriverGetVersion);
  int version = 0;
  return get_version != nullptr && get_version(&version) == CUDA_SUCCESS ? version : 0;
}

int start_driver() {
  const auto initialise = CUDAPROBE_FIND(driver_library(), cuInit);
  if (initialise == nullptr) throw diagnose_driver(cudaErrorSharedObjectSymbolNotFound);
  // A driver runs programs from any toolkit of its own major version.
  if (const int version = driver_cuda_version(); version > 0 && version / 1000 < CUDART_VERSION / 1000) {
    throw diagnose_driver(cudaErrorInsufficientDriver);
  }
  if (const CUresult result = initialise(0); result != CUDA_SUCCESS) throw diagnose_driver(result);
  int count = 0;
  const CUresult result = CUDAPROBE_REQUIRE(driver_library(), cuDeviceGetCount)(&count);
  if (result != CUDA_SUCCESS) throw diagnose_driver(result);
  if (count == 0) throw diagnose_driver(CUDA_ERROR_NO_DEVICE);
  return count;
}

Error diagnose_driver(int cuda_error) {
  const SharedLibrary& library = driver_library();
  return Error(diagnose({.cuda_error = cuda_error,
                         .library_path = library.path(),
                         .load_error = library.load_error(),
                         .driver_cuda_version = driver_cuda_version(),
                         .runtime_version = CUDART_VERSION,
                         .visible_devices = environment_variable("CUDA_VISIBLE_DEVICES"),
                         .has_nvidia_hardware = has_nvidia_hardware()}));
}

}  // namespace cudaprobe
