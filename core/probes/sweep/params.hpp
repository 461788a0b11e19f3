#pragma once

#include <optional>
#include <string>

#include "model/params.hpp"

namespace cudaprobe {

// `blocks` and `paths` are the studies'. A user's kernel has its macros beside these, under their own names.
struct SweepParams {
  std::optional<Shape> block;
  std::optional<int64_t> blocks;
  std::optional<int64_t> paths;
  std::optional<Shape> size;
  CUDAPROBE_FIELDS(block, blocks, paths, size)
};

inline SweepParams sweep_params(const Result& result) { return params_as<SweepParams>(result); }

// "sweep/saxpy": what one table shows and one winner is chosen from.
inline std::string sweep_subject(const Result& result) { return "sweep/" + result.name; }

}  // namespace cudaprobe
