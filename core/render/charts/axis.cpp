#include "render/charts/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cudaprobe {
namespace {

// As many as leave room for labels such as "256 MiB".
constexpr double most_tick_steps = 5;

// The smallest of 1, 2, 2.5 and 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 2.5, 5.0}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

bool fits_scale(Scale scale, double value) {
  // Beyond these, the ends of the axis could overflow.
  constexpr double largest = 1e100;
  if (scale == Scale::linear) return value == 0 || (std::abs(value) < largest && std::abs(value) > 1 / largest);
  return value < largest && value > 1 / largest;
}

FittedAxis::FittedAxis(Axis axis, const std::vector<double>& values) : axis_(std::move(axis)) {
  if (!axis_.named_ticks.empty()) {
    start_ = axis_.named_ticks.front().first;
    end_ = std::max(start_ + 1, axis_.named_ticks.back().first);
    return;
  }
  const bool linear = axis_.scale == Scale::linear;
  std::vector<double> places(linear ? 1 : 0);
  for (const double value : values) {
    if (fits_scale(axis_.scale, value)) places.push_back(scaled(value));
  }
  if (places.empty()) return;
  const auto [least, most] = std::minmax_element(places.begin(), places.end());
  if (linear) {
    if (*least == *most) return;
    step_ = round_step((*most - *least) / most_tick_steps);
    start_ = std::floor(*least / step_) * step_;
    end_ = std::ceil(*most / step_) * step_;
    return;
  }
  start_ = std::floor(*least);
  end_ = std::ceil(*most);
  if (start_ == end_) {
    --start_;
    ++end_;
  }
  step_ = std::ceil((end_ - start_) / most_tick_steps);
}

double FittedAxis::scaled(double value) const {
  if (axis_.scale == Scale::linear) return value;
  return axis_.scale == Scale::log2 ? std::log2(value) : std::log10(value);
}

double FittedAxis::position(double value) const { return (scaled(value) - start_) / (end_ - start_); }

std::vector<Tick> FittedAxis::ticks() const {
  std::vector<Tick> ticks;
  ticks.reserve(axis_.named_ticks.size());
  for (const auto& [value, name] : axis_.named_ticks) ticks.push_back({position(value), name});
  if (!ticks.empty()) return ticks;
  const auto steps = static_cast<int>((end_ - start_) / step_ + 1e-9);
  for (int step = 0; step <= steps; ++step) {
    const double place = start_ + step * step_;
    const double value = axis_.scale == Scale::linear ? place : std::pow(axis_.scale == Scale::log2 ? 2 : 10, place);
    ticks.push_back({position(value), axis_.format == nullptr ? fmt::format("{:g}", value) : axis_.format(value)});
  }
  return ticks;
}

}  // namespace cudaprobe
