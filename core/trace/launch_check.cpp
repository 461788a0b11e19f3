#include "trace/launch_check.hpp"

#include <algorithm>

namespace cudaprobe {

LaunchGeometry WantedCheck::geometry_of(const CandidateLaunch& candidate, const LaunchGeometry& own,
                                        const Dim3& cluster) const {
  if (own == captured) return candidate.geometry;
  LaunchGeometry geometry{own.grid, candidate.geometry.block, own.dynamic_shared_bytes};
  for (size_t axis = 0; candidate.scales_grid && axis < own.grid.size(); ++axis) {
    geometry.grid[axis] =
        divide_up(own.grid[axis] * own.block[axis], geometry.block[axis] * cluster[axis]) * cluster[axis];
  }
  if (candidate.scales_shared) {
    geometry.dynamic_shared_bytes = divide_up(own.dynamic_shared_bytes * volume(geometry.block), volume(own.block));
  }
  return geometry;
}

bool WantedCheck::starts_unbounded_threads(const CandidateLaunch& candidate, const LaunchGeometry& own,
                                           const Dim3& cluster) const {
  if (!candidate.scales_grid || (own.grid == captured.grid && own.block == captured.block)) return false;
  const LaunchGeometry tried = geometry_of(candidate, own, cluster);
  for (int64_t axis = 0; axis < std::ssize(own.grid); ++axis) {
    const bool has_more = tried.grid[axis] * tried.block[axis] > own.grid[axis] * own.block[axis];
    if (has_more && std::ranges::count(bounded_axes, axis) == 0) return true;
  }
  return false;
}

}  // namespace cudaprobe
