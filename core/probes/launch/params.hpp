#pragma once

#include <optional>
#include <string>

#include "model/params.hpp"

namespace cudaprobe {

// What a pattern's rows vary. The four usual rows have none.
struct LaunchParams {
  std::optional<std::string> api;
  std::optional<int64_t> blocks;
  std::optional<int64_t> bytes;
  std::optional<std::string> kind;
  std::optional<std::string> on;
  std::optional<int64_t> threads;
  CUDAPROBE_FIELDS(api, blocks, bytes, kind, on, threads)
};

inline LaunchParams launch_params(const Result& result) { return params_as<LaunchParams>(result); }

inline bool is_launch_pattern(const Result& result) { return !result.params.empty(); }

}  // namespace cudaprobe
