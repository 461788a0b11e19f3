// Cuts a series into stretches that are each level or a straight line.
#pragma once

#include <cstddef>
#include <vector>

namespace cudaprobe {

struct Stretch {
  size_t first = 0;
  size_t count = 0;  // at least two
  double mean = 0;
  double slope = 0;

  double at(size_t index) const {
    return mean + slope * (static_cast<double>(index - first) - static_cast<double>(count - 1) / 2);
  }
};

// The least squares fit in which every cut and slope explains more than `scatter` would by chance. Needs two values.
std::vector<Stretch> fit_stretches(const std::vector<double>& values, double scatter);

}  // namespace cudaprobe
