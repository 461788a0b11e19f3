// The few figures that sum up a GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

struct Headline {
  std::string label;
  const Result* result;  // measured; points into the report
};

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device);

}  // namespace cudaprobe
