#include "kernels/symbols.hpp"

namespace cudaprobe::kernels {

__constant__ uint4 constant_variable[symbol_bytes / sizeof(uint4)];
__device__ uint4 device_variable[symbol_bytes / sizeof(uint4)];

const void* constant_symbol() { return constant_variable; }
const void* device_symbol() { return device_variable; }

}  // namespace cudaprobe::kernels
