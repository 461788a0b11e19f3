#include "program/injected_run.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "base/json.hpp"
#include "io/host.hpp"
#include "io/python_folders.hpp"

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

std::map<std::string, std::string> Injector::variables_for(const InjectionConfig& config,
                                                           const TemporaryFolder& traces) const {
  InjectionConfig whole = config;
  for (const std::filesystem::path& folder : own_package_folders()) whole.own_packages.push_back(folder);
  write_file_atomically(traces.path() / injection_config_file, compact_json(to_json(whole)));
  const std::string library = folder_.path() / injected_library_file;
  std::map<std::string, std::string> variables{{injection_variable, library},
                                               {injection_folder_variable, traces.path()}};
  if (config.profiles) variables["NVTX_INJECTION64_PATH"] = library;
  return variables;
}

InjectedRun Injector::run(const InjectionConfig& config) {
  InjectedRun run{.folder = std::make_shared<TemporaryFolder>(folder_.path())};
  const auto variables = variables_for(config, *run.folder);
  run.started_at = monotonic_nanoseconds();
  run.wait_status = runner_.run(variables);
  run.ended_at = monotonic_nanoseconds();
  run.traces = read_traces(run.folder->path());
  return run;
}

}  // namespace cudaprobe
