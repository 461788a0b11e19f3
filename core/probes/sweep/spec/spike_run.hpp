// The worker's side of a SpikeRequest. The inputs stay within their ranges, so that they remain valid.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "probes/sweep/spec/requests.hpp"
#include "probes/sweep/spec/tracked_array.hpp"

namespace cudaprobe {

struct SpikedInput {
  const TrackedArray* array;
  const Contents* contents;
};

// The part of an output that an ordinary run writes.
struct WatchedOutput {
  const TrackedArray* array;
  int64_t first;
  int64_t count;
};

// Of the buffers that a kernel does not write, the longest of numbers that could be anything. Floats, if there are any.
std::vector<SpikedInput> choose_spiked_inputs(std::vector<SpikedInput> unwritten);

// Enqueues a flat level over the inputs.
void flatten_inputs(const Gpu& gpu, const std::vector<SpikedInput>& inputs, bool downward);

// Call it when a run on the flat inputs has ended. Stops early once `seconds` have passed.
std::string respond_to_spikes(const Gpu& gpu, const SpikeRequest& request, const std::vector<SpikedInput>& inputs,
                              const std::vector<WatchedOutput>& outputs, const std::function<void()>& launch,
                              double seconds);

}  // namespace cudaprobe
