#pragma once

#include <optional>
#include <string>

#include "model/params.hpp"

namespace cudaprobe {

// A point on a curve has its direction as its name, with `bytes` and `memory`. The rest are the patterns'.
struct MemcpyParams {
  std::optional<int64_t> bytes;
  std::optional<int64_t> count;
  std::optional<std::string> direction;
  std::optional<Shape> extents;
  std::optional<std::string> memory;
  std::optional<std::string> step;
  std::optional<int64_t> streams;
  std::optional<std::string> target;
  std::optional<std::string> way;
  CUDAPROBE_FIELDS(bytes, count, direction, extents, memory, step, streams, target, way)
};

inline MemcpyParams memcpy_params(const Result& result) { return params_as<MemcpyParams>(result); }

inline bool is_copy(const Result& result) { return result.probe == "memcpy"; }

// A copy in some direction, as against a row of a pattern.
inline bool is_transfer(const Result& result) {
  return result.name.starts_with("h2d") || result.name.starts_with("d2");
}

}  // namespace cudaprobe
