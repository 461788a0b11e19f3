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

// These use no tensor cores, whatever the type.
inline bool is_plain_kernel(const std::string& name) { return name == "naive" || name == "tiled"; }

inline bool runs_at_full_speed(const Result& result) { return result.name == "tuned" || result.name == "cublas"; }

inline constexpr const char* burst_tflops_metric = "burst_tflops";
inline constexpr const char* sustained_clock_metric = "sustained_sm_clock_mhz";
inline constexpr const char* burst_clock_metric = "burst_sm_clock_mhz";

}  // namespace cudaprobe
