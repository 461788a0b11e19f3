#include "probes/sweep/capture/injected_run.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "cuda/shared_library.hpp"
#include "io/host.hpp"
#include "model/json.hpp"
#include "model/json_reader.hpp"
#include "probes/sweep/capture/injected_library.hpp"

namespace cudaprobe {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";
constexpr const char* injected_library_file = "libcudaprobe_inject.so";

}  // namespace

Injector::Injector(const std::vector<std::string>& command, bool runs_twice)
    : runner_(command, runs_twice ? std::optional(folder_.path() / "stdin") : std::nullopt) {
  if (!environment_variable(injection_variable).value_or("").empty()) {
    throw usage_error(fmt::format("{} is set, and the driver loads only one such library", injection_variable),
                      "Run cudaprobe outside the profiler, or unset it.");
  }
  if (struct statvfs disk{}; ::statvfs(folder_.path().c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0) {
    throw Error(error_code::measurement_failed,
                fmt::format("{} is mounted noexec, so the program could not load our library from it",
                            folder_.path().parent_path().string()),
                "Set TMPDIR to another folder.");
  }
  write_file_atomically(folder_.path() / injected_library_file, injected_library());
}

InjectedRun Injector::run(InjectionOrder order) {
  const TemporaryFolder logs(folder_.path());
  for (const std::filesystem::path& folder : toolkit_library_folders()) order.cupti_folders.push_back(folder);
  write_file_atomically(logs.path() / injection_order_file, compact_json(to_json(order)));
  InjectedRun run{runner_.run(
      {{injection_variable, folder_.path() / injected_library_file}, {injection_folder_variable, logs.path()}})};
  for (const auto& entry : std::filesystem::directory_iterator(logs.path())) {
    if (entry.path().extension() != injection_log_extension) continue;
    run.logs.push_back(from_json<ProcessLog>(read_json(read_file(entry.path(), INT32_MAX))));
  }
  return run;
}

}  // namespace cudaprobe
