#include "probes/sweep/spec/loaded_cubin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/driver.hpp"
#include "io/files.hpp"
#include "launch_spec/cubin.hpp"
#include "launch_spec/symbols.hpp"

#define CHECKED_DRIVER_CALL(function, ...) \
  check_driver_call(CUDAPROBE_REQUIRE(driver_library(), function)(__VA_ARGS__), #function)

namespace cudaprobe {
namespace {

// The driver's error numbers are the runtime's. Only a kernel's fault spoils the worker.
void check_driver_call(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) {
    throw Refusal(Status::skipped, "the blocks of a cooperative launch must all fit on the GPU at once");
  }
  const CudaError error(static_cast<cudaError_t>(result), call);
  if (error.status() == Status::crashed) throw CudaError(error);
  throw Refusal(Status::failed, error.what());
}

}  // namespace

void LoadedCubin::Unloader::operator()(CUmodule module) const {
  // It fails only after a fault, which has been reported.
  static_cast<void>(CUDAPROBE_FIND(driver_library(), cuModuleUnload)(module));
}

LoadedCubin::LoadedCubin(const Gpu& gpu, const LaunchConfiguration& order, const std::vector<VariableInput>& variables,
                         const std::vector<void*>& addresses)
    : gpu_(&gpu) {
  const std::string image = read_file(order.cubin_path, INT32_MAX);
  const Cubin cubin = read_cubin(image, order.cubin_path);
  // Before loading, because __managed__ variables must never exceed the free memory.
  double variable_bytes = 0;
  for (const CubinVariable& variable : cubin.variables) variable_bytes += static_cast<double>(variable.bytes);
  if (variable_bytes > 0) require_device_memory(2 * variable_bytes);

  CUmodule module = nullptr;
  CHECKED_DRIVER_CALL(cuModuleLoadData, &module, image.data());
  module_.reset(module);
  CHECKED_DRIVER_CALL(cuModuleGetFunction, &function_, module, order.symbol.c_str());
  for (const CubinVariable& variable : cubin.variables) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    CHECKED_DRIVER_CALL(cuModuleGetGlobal, &address, &bytes, module, variable.symbol.c_str());
    void* const data = same_bits<void*>(address);
    const std::string name = demangle(variable.symbol);
    const auto given =
        std::find_if(variables.begin(), variables.end(), [&](const auto& one) { return one.name == name; });
    const VariableInput input = given == variables.end() ? VariableInput{} : *given;
    if (input.contents) {
      if (input.contents->bytes() > static_cast<double>(bytes)) {
        throw Refusal(Status::failed, fmt::format("{} has only {} bytes in this build", name, bytes));
      }
      // Past the buffers' seeds.
      write_contents(gpu, data, *input.contents, addresses.size() + (given - variables.begin()), addresses);
    }
    if (variable.is_constant) continue;
    // "::" keeps it apart from a parameter of the same name.
    variables_.emplace_back(gpu, "::" + name, input.type.value_or(ElementType::u8), data, bytes).remember(0);
  }
}

void LoadedCubin::launch(const LaunchConfiguration& order, std::vector<void*>& arguments) {
  const auto shared_bytes = static_cast<int>(order.dynamic_shared_bytes);
  if (shared_bytes > allowed_shared_bytes_) {
    CHECKED_DRIVER_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
    allowed_shared_bytes_ = shared_bytes;
  }
  const auto at = [](const Shape& shape, size_t axis) { return static_cast<unsigned>(shape.at(axis)); };
  if (order.cooperative) {
    return CHECKED_DRIVER_CALL(cuLaunchCooperativeKernel, function_, at(order.grid, 0), at(order.grid, 1),
                               at(order.grid, 2), at(order.block, 0), at(order.block, 1), at(order.block, 2),
                               shared_bytes, gpu_->stream(), arguments.data());
  }
  CHECKED_DRIVER_CALL(cuLaunchKernel, function_, at(order.grid, 0), at(order.grid, 1), at(order.grid, 2),
                      at(order.block, 0), at(order.block, 1), at(order.block, 2), shared_bytes, gpu_->stream(),
                      arguments.data(), nullptr);
}

}  // namespace cudaprobe
