#pragma once

#include <cstdint>
#include <optional>

#include "model/fields.hpp"

namespace cudaprobe {

// What the memory probe adds to a result.
struct MemoryFacts {
  std::optional<int64_t> working_set_bytes;
  std::optional<double> cycles;          // a latency, counted by the SM's own clock
  std::optional<int64_t> spilled_bytes;  // per thread
  CUDAPROBE_FIELDS(working_set_bytes, cycles, spilled_bytes)
};

}  // namespace cudaprobe
