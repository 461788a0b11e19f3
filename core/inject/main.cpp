// The library's entry, which the driver calls in each process that starts CUDA.
#include <cstdlib>
#include <utility>

#include "base/json_reader.hpp"
#include "inject/call_recorder.hpp"
#include "inject/interception.hpp"
#include "io/files.hpp"

namespace cudaprobe {
namespace {

const char* trace_folder() { return std::getenv(injection_folder_variable); }

// Never destroyed, since the program may call CUDA until its last moment. NVTX may ask for it before CUDA does. A child
// that was forked before CUDA started must not write into its parent's.
TraceWriter& process_trace() {
  static std::mutex mutex;
  static TraceWriter* trace = nullptr;
  static pid_t owner = 0;
  const std::scoped_lock lock(mutex);
  if (owner != ::getpid()) trace = new TraceWriter(trace_folder());
  owner = ::getpid();
  return *trace;
}

void inject(const std::filesystem::path& folder) {
  const int64_t began = monotonic_nanoseconds();
  const auto config = from_json<InjectionConfig>(read_json(read_file(folder / injection_config_file, INT32_MAX)));
  int driver_version = 0;
  CHECKED_DRIVER(cuDriverGetVersion, &driver_version);
  std::vector<int> majors;
  for (int major = driver_version / 1000; major >= 12; --major) majors.push_back(major);
  open_cupti({majors, {config.own_packages.begin(), config.own_packages.end()}});
  if (config.profiles) return record_calls(process_trace(), began);
  static Interceptor* const interceptor = make_launch_interceptor(config, process_trace()).release();
  intercept_calls(*interceptor, process_trace());
  record_gpu_activity(process_trace());
}

}  // namespace
}  // namespace cudaprobe

// NOLINTBEGIN(readability-identifier-naming): the names that the driver and NVTX look for

// It always reports success, so that the program runs whatever became of us.
extern "C" int InitializeInjection() {
  using namespace cudaprobe;
  static bool has_begun = false;
  if (trace_folder() == nullptr || std::exchange(has_begun, true)) return 1;
  try {
    inject(trace_folder());
  } catch (const Error& error) {
    process_trace().note({.error = error.info()});
  } catch (const std::exception& error) {
    process_trace().note({.error = ErrorInfo{"cupti_failed", error.what()}});
  }
  return 1;
}

extern "C" int InitializeInjectionNvtx2(const void* (*export_table)(uint32_t)) {
  using namespace cudaprobe;
  return trace_folder() != nullptr && record_nvtx_ranges(process_trace, export_table) ? 1 : 0;
}

// NOLINTEND(readability-identifier-naming)
