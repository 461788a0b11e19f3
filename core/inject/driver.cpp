#include "inject/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

namespace cudaprobe {

void* driver_symbol(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const address = driver == nullptr ? nullptr : ::dlsym(driver, name);
  if (address == nullptr) throw CaptureRefusal(fmt::format("the driver has no {}", name));
  return address;
}

void check_driver(CUresult result, const std::string& what) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  static_cast<void>(DRIVER(cuGetErrorString)(result, &text));
  throw CaptureRefusal(
      fmt::format("{}: {} (CUDA error {})", what, text == nullptr ? "" : text, static_cast<int>(result)));
}

void kill_this_process() {
  ::kill(::getpid(), SIGKILL);
  std::_Exit(EXIT_FAILURE);
}

int function_attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  CHECKED_DRIVER(cuFuncGetAttribute, &value, attribute, function);
  return value;
}

}  // namespace cudaprobe
