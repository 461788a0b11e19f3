// The host's side of the pattern that transfers carry.
#pragma once

#include "cuda/gpu.hpp"

namespace cudaprobe {

void fill_pattern_on_host(std::byte* data, int64_t bytes, uint64_t seed);

Check check_pattern_on_host(const std::byte* data, int64_t bytes, uint64_t seed);
Check check_pattern_on_gpu(const Gpu& gpu, const std::byte* data, int64_t bytes, uint64_t seed);

}  // namespace cudaprobe
