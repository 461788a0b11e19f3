// What cudaprobe and the library that it injects into a program tell each other, as files in a private folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/error.hpp"
#include "model/shape.hpp"

namespace cudaprobe {

// It names the folder, which holds the order. Each process that starts CUDA adds a log.
inline constexpr const char* injection_folder_variable = "CUDAPROBE_INJECTION_FOLDER";
inline constexpr const char* injection_order_file = "order.json";
inline constexpr const char* injection_log_extension = ".log";

struct LaunchExtents {
  Shape grid;
  Shape block;
  int64_t dynamic_shared_bytes = 0;
  CUDAPROBE_FIELDS(grid, block, dynamic_shared_bytes)

  bool operator==(const LaunchExtents&) const = default;
};

struct WantedLaunch {
  std::string symbol;
  std::optional<LaunchExtents> extents;  // only launches with these count
  int64_t number = 1;
  CUDAPROBE_FIELDS(symbol, extents, number)
};

struct InjectionOrder {
  std::vector<std::string> cupti_folders;
  std::vector<WantedLaunch> launches;
  // Or this launch of each kernel that the pattern names, and of the first few others that it matches.
  std::optional<std::string> pattern;
  int64_t launch = 1;
  int64_t most_matches = 0;
  std::string captures_folder;
  int64_t most_bytes = 0;  // of GPU memory in one capture
  CUDAPROBE_FIELDS(cupti_folders, launches, pattern, launch, most_matches, captures_folder, most_bytes)
};

// Launches of one kernel, with the same extents and about the same duration.
struct LaunchTally {
  LaunchExtents extents;
  bool in_graph = false;
  int64_t calls = 0;
  double seconds = 0;
  // The first of them, counted from 1 among the kernel's launches, and among those with these extents.
  int64_t first_launch = 0;
  int64_t first_with_extents = 0;
  CUDAPROBE_FIELDS(extents, in_graph, calls, seconds, first_launch, first_with_extents)
};

struct KernelTallies {
  std::string symbol;
  std::vector<LaunchTally> tallies;
  CUDAPROBE_FIELDS(symbol, tallies)
};

struct CaptureAttempt {
  std::string symbol;
  std::optional<std::string> path;
  std::string reason;  // why there is none
  CUDAPROBE_FIELDS(symbol, path, reason)
};

struct ProcessLog {
  std::optional<ErrorInfo> error;  // why nothing was recorded
  int64_t launches = 0;            // as the program made them, outside graphs
  bool is_complete = false;        // the process ended in a way that let it say so
  std::vector<KernelTallies> kernels;
  std::vector<CaptureAttempt> captures;
  CUDAPROBE_FIELDS(error, launches, is_complete, kernels, captures)
};

enum class NameMatch { none, part, whole };

// The pattern may lack namespaces and template arguments, be any part of the name, and have * and ? in it.
NameMatch match_kernel(const std::string& pattern, const std::string& symbol);

}  // namespace cudaprobe
