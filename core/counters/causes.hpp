// Why a launch is slower than its limiter allows.
#pragma once

#include <string>
#include <vector>

#include "counters/limiter.hpp"
#include "counters/slow_lines.hpp"

namespace cudaprobe {

// Advice that another row of the sweep may already have followed.
enum class LaunchChange { whole_warps, larger_blocks, more_blocks, more_threads, higher_occupancy };

struct SlowdownCause {
  std::string code;
  std::string name;  // "bank conflicts"
  std::string evidence;
  std::string advice;
  double cost = 0;                   // roughly the share of the time that it takes, to order the causes by
  std::optional<LineCost> on_lines;  // none if it is about the launch
  std::optional<LaunchChange> change;
};

namespace advice_on {
inline constexpr const char* uncoalesced =
    "Let consecutive values of threadIdx.x touch consecutive addresses: swap the indices, use a struct of arrays, or "
    "pass a tile through shared memory. If the indices come from data, sort them.";
inline constexpr const char* bank_conflicts =
    "Pad each row by one access, as in tile[32][33], or swizzle the index, so that a warp's threads reach different "
    "banks.";
inline constexpr const char* divergence =
    "Give a warp's threads the same branch and the same number of iterations: sort or group the work, or let a whole "
    "warp share each long item.";
inline constexpr const char* partial_warps = "Make the block a multiple of 32 threads.";
inline constexpr const char* launch_overhead =
    "Give one launch more work: batch the calls, or fuse it with its neighbours.";
}  // namespace advice_on

// "the limit on registers allows 25%"
std::string describe_occupancy_limit(const SweepFacts& facts);
std::string advice_for_occupancy(const SweepFacts& facts);
// Only the compiler tells spills from arrays, and machine code comes without its report.
std::string advice_for_local_memory(const SweepFacts& facts);

double threads_per_block(const Result& result);

// At most three, the costliest first. A symptom counts only if it loads the unit that limits the kernel.
std::vector<SlowdownCause> find_causes(const KernelProfile& profile, const Limiter& limiter);

// Whether it is close to the peak of a unit whose work it needs.
bool is_at_its_limit(const KernelProfile& profile, const Limiter& limiter);

// "16.4 million"
std::string format_large_count(double count);

// Up to four, the largest first: "bank conflicts go from 16.4 million to 38500".
std::vector<std::string> largest_changes(const KernelProfile& before, const KernelProfile& after);

}  // namespace cudaprobe
