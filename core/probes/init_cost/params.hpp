#pragma once

#include <optional>
#include <string>

#include "model/fields.hpp"

namespace cudaprobe {

// What the comparisons of `init-cost --all` vary. The usual phases have none.
struct StartupParams {
  std::optional<std::string> api;
  std::optional<std::string> cache;
  std::optional<std::string> code;
  std::optional<std::string> loading;
  CUDAPROBE_FIELDS(api, cache, code, loading)
};

}  // namespace cudaprobe
