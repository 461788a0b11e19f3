#pragma once

#include <optional>
#include <string>

#include "model/params.hpp"

namespace cudaprobe {

struct MemoryParams {
  std::optional<int64_t> addresses;
  std::optional<int64_t> bytes;
  std::optional<std::string> level;
  std::optional<int64_t> register_limit;
  std::optional<int64_t> ways;
  std::optional<int64_t> words;
  CUDAPROBE_FIELDS(addresses, bytes, level, register_limit, ways, words)
};

inline MemoryParams memory_params(const Result& result) { return params_as<MemoryParams>(result); }

// The parameter that an access pattern varies.
using MemoryDegree = std::optional<int64_t> MemoryParams::*;

}  // namespace cudaprobe
