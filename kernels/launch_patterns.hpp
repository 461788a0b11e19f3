// Kernels that add 1 to a counter as `tick` does, and differ from it in one cost.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

enum class LaunchKind { plain, cooperative, cluster };

// Blocks of one warp, of which the last one counts. A cluster holds them all, so it allows at most 8.
Launch tick_grid(unsigned long long* counter, int64_t blocks, LaunchKind kind = LaunchKind::plain);

// With this many bytes of arguments, the last of which is what it adds.
inline constexpr std::array<int64_t, 3> tick_argument_sizes{16, 512, 4096};
Launch tick_with_arguments(unsigned long long* counter, int64_t bytes);

// One block that passes this many barriers, and adds 1 for each.
inline constexpr int barriers_per_launch = 16384;
Launch pass_barriers(unsigned long long* counter, int64_t threads);

}  // namespace cudaprobe::kernels
