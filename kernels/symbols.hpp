// Variables for cudaMemcpyToSymbol and cudaMemcpyFromSymbol.
#pragma once

#include <cstdint>

namespace cudaprobe::kernels {

inline constexpr int64_t symbol_bytes = 4096;

const void* constant_symbol();
const void* device_symbol();

}  // namespace cudaprobe::kernels
