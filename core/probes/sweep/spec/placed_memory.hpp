// GPU memory at the addresses that a captured program had.
#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "launch_spec/address_ranges.hpp"

namespace cudaprobe {

// For a worker that has not started CUDA. Reserves the addresses that its environment names, before a context can
// take them.
void hold_captured_addresses();

// It is unmapped with the last copy of what this returns. Throws a Refusal when the addresses are taken.
std::shared_ptr<void> place_memory(const Gpu& gpu, const AddressRange& range);

}  // namespace cudaprobe
