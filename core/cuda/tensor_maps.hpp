// Describes matrices to Hopper's copy engine.
#pragma once

#include "kernels/matmul_tensor.hpp"

namespace cudaprobe {

// Requires operands that suit the wgmma kernel.
kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& operands);

}  // namespace cudaprobe
