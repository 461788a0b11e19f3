#pragma once

#include <optional>
#include <string>

#include "model/params.hpp"

namespace cudaprobe {

struct MatmulParams {
  std::optional<std::string> dtype;
  std::optional<int64_t> k;
  std::optional<int64_t> m;
  std::optional<int64_t> n;
  CUDAPROBE_FIELDS(dtype, k, m, n)
};

inline MatmulParams matmul_params(const Result& result) { return params_as<MatmulParams>(result); }

inline bool is_matmul(const Result& result) { return result.probe == "matmul"; }

}  // namespace cudaprobe
