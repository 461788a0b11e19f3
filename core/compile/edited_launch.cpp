#include "compile/edited_launch.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"

namespace cudaprobe {
namespace {

struct Interval {
  int64_t low = 0;
  int64_t high = int64_t{1} << 40;
};

using Unknowns = std::map<std::string, Interval>;
using Extents = std::array<int64_t, 7>;

Extents extents_of(const LaunchGeometry& launch) {
  return {launch.grid[0],
          launch.grid[1],
          launch.grid[2],
          launch.block[0],
          launch.block[1],
          launch.block[2],
          launch.dynamic_shared_bytes};
}

std::optional<int64_t> value_with(const Formula& formula, const NamedIntegers& names) {
  const auto is_known = [&](const std::string& name) { return names.contains(name); };
  try {
    return std::ranges::all_of(formula.names(), is_known) ? std::optional(formula.value(names)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Only the constants that the formula has, since they are copied often.
NamedIntegers constants_of(const Formula& formula, const NamedIntegers& constants) {
  NamedIntegers names;
  for (const std::string& name : formula.names()) {
    if (constants.contains(name)) names[name] = constants.at(name);
  }
  return names;
}

// Where one unknown is still open, it keeps the values that give this result. Sizes only ever make a launch larger, so
// those are found by bisection. Whatever does not behave so fails the check that follows.
void narrow(const Formula& formula, int64_t result, const NamedIntegers& constants, Unknowns& unknowns) {
  NamedIntegers names = constants_of(formula, constants);
  std::vector<std::string> open;
  for (const std::string& name : formula.names()) {
    if (!names.emplace(name, unknowns[name].low).second) continue;
    if (unknowns[name].low != unknowns[name].high) open.push_back(name);
  }
  if (open.size() != 1) return;
  Interval& interval = unknowns[open.front()];
  const auto first_above = [&](int64_t limit) {
    auto [low, end] = std::pair(interval.low, interval.high + 1);
    while (low < end) {
      const int64_t middle = names[open.front()] = low + (end - low) / 2;
      if (value_with(formula, names).value_or(INT64_MAX) > limit) {
        end = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  };
  if (const Interval found{first_above(result - 1), first_above(result) - 1}; found.low <= found.high) interval = found;
}

// Nothing unless it is the same at both ends of every unknown.
std::optional<int64_t> only_value(const Formula& formula, const NamedIntegers& constants, Unknowns& unknowns) {
  constexpr size_t most_corners = 64;
  std::vector<NamedIntegers> corners{constants_of(formula, constants)};
  for (const std::string& name : formula.names()) {
    if (constants.contains(name)) continue;
    for (NamedIntegers& corner : corners) corner[name] = unknowns[name].low;
    if (unknowns[name].low == unknowns[name].high) continue;
    if (corners.size() == most_corners) return std::nullopt;
    for (size_t i = 0, count = corners.size(); i < count; ++i)
      corners.emplace_back(corners[i])[name] = unknowns[name].high;
  }
  const auto first = value_with(formula, corners.front());
  const auto is_same = [&](const NamedIntegers& corner) { return value_with(formula, corner) == first; };
  return std::ranges::all_of(corners, is_same) ? first : std::nullopt;
}

std::optional<LaunchGeometry> launch_after(const LaunchSite& site, const MadeLaunch& launch,
                                           const NamedIntegers& before, const NamedIntegers& after) {
  Extents extents = extents_of(launch.geometry);
  Unknowns unknowns;
  // What one round settles lets the next settle more.
  for (int round = 0; round < 2; ++round) {
    for (size_t i = 0; i < std::min(site.arguments.size(), launch.arguments.size()); ++i) {
      if (site.arguments[i] && launch.arguments[i] >= 0 && launch.arguments[i] < Interval().high)
        narrow(*site.arguments[i], *launch.arguments[i], before, unknowns);
    }
    for (size_t i = 0; i < extents.size(); ++i) narrow(site.geometry[i], extents[i], before, unknowns);
  }
  for (size_t i = 0; i < extents.size(); ++i) {
    const Formula& formula = site.geometry[i];
    if (constants_of(formula, before) == constants_of(formula, after)) continue;
    const auto value = only_value(formula, after, unknowns);
    if (!value || only_value(formula, before, unknowns) != extents[i]) return std::nullopt;
    extents[i] = *value;
  }
  return LaunchGeometry{{extents[0], extents[1], extents[2]}, {extents[3], extents[4], extents[5]}, extents[6]};
}

}  // namespace

bool may_have_made(const LaunchSite& site, const MadeLaunch& launch, const NamedIntegers& constants) {
  const Extents extents = extents_of(launch.geometry);
  const auto fits = [&](const Formula& formula, int64_t extent) {
    return value_with(formula, constants).value_or(extent) == extent;
  };
  return site.kernel == launch.kernel && std::ranges::equal(site.geometry, extents, fits);
}

std::optional<Dim3> block_at(const LaunchSite& site, const NamedIntegers& constants) {
  Dim3 block{};
  for (size_t axis = 0; axis < block.size(); ++axis)
    block[axis] = value_with(site.geometry[first_block_formula + axis], constants).value_or(0);
  return std::ranges::min(block) > 0 ? std::optional(block) : std::nullopt;
}

std::optional<LaunchGeometry> edited_launch(const std::vector<LaunchSite>& sites, const MadeLaunch& launch,
                                            const NamedIntegers& before, const NamedIntegers& after) {
  std::set<std::optional<LaunchGeometry>> answers;
  for (const LaunchSite& site : sites) {
    if (may_have_made(site, launch, before)) answers.insert(launch_after(site, launch, before, after));
  }
  return answers.size() == 1 ? *answers.begin() : std::nullopt;
}

}  // namespace cudaprobe
