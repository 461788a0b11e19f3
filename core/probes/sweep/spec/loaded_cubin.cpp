#include "probes/sweep/spec/loaded_cubin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/files.hpp"
#include "launch_spec/cubin.hpp"
#include "launch_spec/symbols.hpp"
#include "probes/sweep/spec/driver_call.hpp"

namespace cudaprobe {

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
  if (const auto carveout = order.shared_carveout_percent) {
    CHECKED_DRIVER_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                        static_cast<int>(*carveout));
  }
  constexpr int64_t largest_portable_cluster = 8;
  if (order.cluster && volume(*order.cluster) > largest_portable_cluster) {
    CHECKED_DRIVER_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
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
  std::array<CUlaunchAttribute, 2> attributes{};
  CUlaunchConfig config{at(order.grid, 0),
                        at(order.grid, 1),
                        at(order.grid, 2),
                        at(order.block, 0),
                        at(order.block, 1),
                        at(order.block, 2),
                        static_cast<unsigned>(shared_bytes),
                        gpu_->stream(),
                        attributes.data(),
                        0};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes.at(config.numAttrs).id = id;
    return attributes.at(config.numAttrs++).value;
  };
  if (order.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (const auto& cluster = order.cluster) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {at(*cluster, 0), at(*cluster, 1), at(*cluster, 2)};
  }
  CHECKED_DRIVER_CALL(cuLaunchKernelEx, &config, function_, arguments.data(), nullptr);
}

}  // namespace cudaprobe
