// What cudaprobe asks of the library that it injects into a program.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/shape.hpp"
#include "trace/launch_check.hpp"

namespace cudaprobe {

// It names the folder, which holds the config. Each process that starts CUDA adds its trace.
inline constexpr const char* injection_folder_variable = "CUDAPROBE_INJECTION_FOLDER";
inline constexpr const char* injection_config_file = "config.json";

struct WantedLaunch {
  std::string symbol;
  std::optional<LaunchGeometry> geometry;  // only launches with this count
  int64_t number = 1;
  // For a spare: it is captured only if one of these kernels, which came before it in an earlier run, has not come.
  std::vector<std::string> in_place_of;
  bool is_in_graph = false;  // with a geometry, only such launches count
  CUDAPROBE_FIELDS(symbol, geometry, number, in_place_of, is_in_graph)
};

struct InjectionConfig {
  bool profiles = false;  // records every call and copy, and captures nothing
  std::vector<WantedLaunch> launches;
  // Or this launch of each kernel that the pattern names, and of the first few others that it matches.
  std::optional<std::string> pattern;
  int64_t launch = 1;
  int64_t most_matches = 0;
  std::string captures_folder;
  int64_t most_bytes = 0;  // of GPU memory in one capture
  // How many later launches to keep of each captured kernel. They go beside its file, as FILE.0 and so on.
  int64_t later_launches = 0;
  std::vector<WantedCheck> checks;  // in a run that captures nothing
  // Where pip installed cudaprobe, and so perhaps CUPTI. The Injector fills it in.
  std::vector<std::string> own_packages;
  CUDAPROBE_FIELDS(profiles, launches, pattern, launch, most_matches, captures_folder, most_bytes, later_launches,
                   checks, own_packages)
};

enum class NameMatch { none, part, whole };

// The pattern may lack namespaces and template arguments, be any part of the name, and have * and ? in it.
NameMatch match_kernel(const std::string& pattern, const std::string& symbol);

}  // namespace cudaprobe
