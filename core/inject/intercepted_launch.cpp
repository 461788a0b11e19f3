#include "inject/intercepted_launch.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace cudaprobe {
namespace {

template <class Call>
InterceptedLaunch launch_configured_by(const Call& call) {
  return {.stream = call.hStream,
          .geometry = {{call.gridDimX, call.gridDimY, call.gridDimZ},
                       {call.blockDimX, call.blockDimY, call.blockDimZ},
                       call.sharedMemBytes}};
}

// The other attributes order the launch among others, or are hints for the cache.
void add_launch_attributes(const CUlaunchConfig& config, InterceptedLaunch& launch) {
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.cooperative = attribute.value.cooperative != 0;
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && cluster.x > 0) {
      launch.cluster = Dim3{cluster.x, cluster.y, cluster.z};
    }
  }
}

}  // namespace

InterceptedLaunch intercept_launch(CUpti_CallbackId call, const CUpti_CallbackData& data) {
  InterceptedLaunch launch;
  const auto take_kernel = [&](const auto& parameters) {
    launch.function = parameters.f;
    launch.arguments = parameters.kernelParams;
    if constexpr (requires { parameters.extra; }) launch.extra = parameters.extra;
  };
  // Each has a twin with the same parameters, for programs with a default stream in each thread.
  if (call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx || call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz) {
    const auto& parameters = *static_cast<const cuLaunchKernelEx_params*>(data.functionParams);
    launch = launch_configured_by(*parameters.config);
    add_launch_attributes(*parameters.config, launch);
    take_kernel(parameters);
  } else if (call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel || call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz) {
    const auto& parameters = *static_cast<const cuLaunchKernel_params*>(data.functionParams);
    launch = launch_configured_by(parameters);
    take_kernel(parameters);
  } else {
    const auto& parameters = *static_cast<const cuLaunchCooperativeKernel_params*>(data.functionParams);
    launch = launch_configured_by(parameters);
    launch.cooperative = true;
    take_kernel(parameters);
  }
  const bool is_per_thread = call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz ||
                             call == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                             call == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz;
  if (is_per_thread && launch.stream == nullptr) launch.stream = CU_STREAM_PER_THREAD;
  if (data.symbolName != nullptr) launch.symbol = data.symbolName;
  return launch;
}

CUfunction function_of(const InterceptedLaunch& launch) {
  CUfunction function = nullptr;
  const CUresult result = DRIVER(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(launch.function));
  return result == CUDA_SUCCESS ? function : launch.function;
}

std::vector<std::string> argument_bytes(const InterceptedLaunch& launch, const CubinKernel& kernel) {
  const char* packed = nullptr;
  for (void** entry = launch.extra; entry != nullptr && *entry != CU_LAUNCH_PARAM_END; entry += 2) {
    if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(entry[1]);
  }
  std::vector<std::string> arguments;
  for (size_t i = 0; i < kernel.parameter_bytes.size(); ++i) {
    const char* start = packed == nullptr ? nullptr : packed + kernel.parameter_offsets[i];
    if (launch.arguments != nullptr) start = static_cast<const char*>(launch.arguments[i]);
    if (start == nullptr || kernel.parameter_bytes[i] == 0) throw CaptureRefusal("its arguments could not be read");
    arguments.emplace_back(start, kernel.parameter_bytes[i]);
  }
  return arguments;
}

std::vector<ArgumentWord> words_of(const std::vector<std::string>& arguments) {
  std::vector<ArgumentWord> words;
  for (int64_t position = 0; position < std::ssize(arguments); ++position) {
    const std::string& bytes = arguments[position];
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
      ArgumentWord word{0, position, static_cast<int64_t>(at), bytes.size() == sizeof(uint64_t)};
      std::memcpy(&word.value, &bytes[at], sizeof(word.value));
      words.push_back(word);
    }
  }
  std::ranges::stable_sort(words, {}, &ArgumentWord::value);
  return words;
}

}  // namespace cudaprobe
