// The measured ceilings of a GPU model, and the kernels under them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "render/charts/chart.hpp"

namespace cudaprobe {

struct Roofs {
  std::map<std::string, double> terabytes_per_second;
  std::map<std::string, double> teraflops;
  std::vector<Series> kernels;
  // Datasheet peaks, which stand in where a report has kernels to place and no measured roof for them.
  std::optional<double> peak_terabytes_per_second;
  std::map<std::string, double> peak_teraflops;
};

// The roof that a roofline cannot do without.
inline constexpr const char* device_memory_roof = "device memory";

// `result` may be null. `scale` takes its value to the roofs' unit.
void raise_roof(std::map<std::string, double>& roofs, const std::string& name, const Result* result, double scale);

// Nothing unless both device memory and arithmetic have a roof.
std::optional<Chart> draw_roofline(const std::string& title, Roofs roofs);

}  // namespace cudaprobe
