#include "probes/memcpy/transfer_curve.hpp"

#include <algorithm>

#include "probes/memcpy/params.hpp"

namespace cudaprobe {
namespace {

bool is_measured_point(const Result* point) { return is_measured(*point); }

}  // namespace

int64_t transfer_bytes(const Result& result) { return memcpy_params(result).bytes.value_or(0); }

const Result* TransferCurve::smallest() const {
  const auto found = std::find_if(points.begin(), points.end(), is_measured_point);
  return found == points.end() ? nullptr : *found;
}

const Result* TransferCurve::largest() const {
  const auto found = std::find_if(points.rbegin(), points.rend(), is_measured_point);
  return found == points.rend() ? nullptr : *found;
}

const Result* TransferCurve::fastest() const {
  const auto ranked = fastest_first(points);
  return ranked.empty() ? nullptr : ranked.front();
}

std::optional<double> TransferCurve::half_rate_bytes() const {
  if (fastest() == nullptr) return std::nullopt;
  const double half = *fastest()->value / 2;
  const Result* below = nullptr;
  for (const Result* point : points) {
    if (!is_measured(*point)) continue;
    if (*point->value < half) {
      below = point;
      continue;
    }
    if (below == nullptr) break;
    // Between the two, time is a fixed cost plus a cost per byte. Find where bytes / time equals the half rate.
    const auto small = static_cast<double>(transfer_bytes(*below));
    const auto large = static_cast<double>(transfer_bytes(*point));
    const double shortfall = small * (half / *below->value - 1);
    const double surplus = large * (1 - half / *point->value);
    return small + (large - small) * shortfall / (shortfall + surplus);
  }
  return std::nullopt;
}

std::vector<TransferCurve> transfer_curves(const ResultGroup& memcpy) {
  std::vector<TransferCurve> curves;
  for (const Result* result : memcpy.results) {
    if (!is_direction(result->name)) continue;
    const std::string memory = memcpy_params(*result).memory.value_or("");
    auto curve = std::find_if(curves.begin(), curves.end(), [&](const TransferCurve& other) {
      return other.direction == result->name && other.memory == memory;
    });
    if (curve == curves.end()) curve = curves.insert(curve, {result->name, memory, {}});
    curve->points.push_back(result);
  }
  for (TransferCurve& curve : curves) {
    std::stable_sort(curve.points.begin(), curve.points.end(),
                     [](const Result* a, const Result* b) { return transfer_bytes(*a) < transfer_bytes(*b); });
  }
  return curves;
}

bool is_direction(const std::string& name) { return direction_title(name) != name; }

std::string direction_title(const std::string& direction) {
  if (direction == "h2d") return "Host to device";
  if (direction == "d2h") return "Device to host";
  if (direction == "d2d") return "Device to device";
  if (direction == "h2d-both") return "Host to device, duplex";
  if (direction == "d2h-both") return "Device to host, duplex";
  return direction;
}

}  // namespace cudaprobe
