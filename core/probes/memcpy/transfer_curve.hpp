// Bandwidth against size for one direction and memory kind.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result_group.hpp"

namespace cudaprobe {

struct TransferCurve {
  std::string direction;
  std::string memory;
  std::vector<const Result*> points;  // by size, measured or not

  // Each is null when nothing was measured.
  const Result* smallest() const;
  const Result* largest() const;
  const Result* fastest() const;

  // The size at which the rate first reaches half of the best, between the two measured sizes around it.
  // Nothing when the smallest size is already that fast.
  std::optional<double> half_rate_bytes() const;
};

int64_t transfer_bytes(const Result& result);

// In order of first appearance.
std::vector<TransferCurve> transfer_curves(const ResultGroup& memcpy);

// Whether a memcpy result of this name is a point on a curve.
bool is_direction(const std::string& name);

// "Host to device" for "h2d"
std::string direction_title(const std::string& direction);

}  // namespace cudaprobe
