// Estimates a tiling's time, to find the few that are worth timing.
#pragma once

#include "base/fields.hpp"
#include "probes/matmul/tiling.hpp"

namespace cudaprobe {

// In an SM's cycles.
struct KernelCosts {
  double per_stage_byte;  // that passes through shared memory
  double k_tile_latency;  // the least that a K tile takes, when no other block on the SM covers for it
  double per_tile;
  double per_output;  // for each element of C, or partial sum, that a block writes
  double launch;
  double split;        // for adding up partial sums at all
  double per_partial;  // for each one that an SM adds
  CUDAPROBE_FIELDS(per_stage_byte, k_tile_latency, per_tile, per_output, launch, split, per_partial)
};

struct MatmulCosts {
  KernelCosts ffma;
  KernelCosts wgmma;  // mma has these too
  KernelCosts wgmma_flex;
  double per_l2_byte;        // cycles, while every SM reads
  double off_line_factor;    // on that, for rows of A and B that do not start on a cache line
  double off_sector_factor;  // or not even on a sector
  double idle_gain;          // how much less time tensor cores would take with all other SMs idle
  double crowding;           // the share of its spare slots that the busiest SM fills in a last wave
  double cluster;            // cycles to start one
  CUDAPROBE_FIELDS(ffma, wgmma, wgmma_flex, per_l2_byte, off_line_factor, off_sector_factor, idle_gain, crowding,
                   cluster)
};

// From `cudaprobe-matmul-bench --fit`, on the H200's timings in bench/data/. Other GPUs use the same constants.
extern const MatmulCosts hopper_costs;

// For ranking the tilings of one product, so it leaves out what they all pay, such as reading device memory.
double estimate_seconds(const Tiling& tiling, const Product& product, const DeviceInfo& device,
                        const MatmulCosts& costs = hopper_costs);

// The candidates, the lowest estimate first.
std::vector<Tiling> rank_tilings(const std::vector<Tiling>& candidates, const Product& product,
                                 const DeviceInfo& device);

// What the row called `mma` or `tuned` times before it is sampled, the lowest estimate first. None for other rows, and
// for a `tuned` that has no kernel.
std::vector<Tiling> row_tilings(const std::string& name, const Product& product, const DeviceInfo& device);

}  // namespace cudaprobe
