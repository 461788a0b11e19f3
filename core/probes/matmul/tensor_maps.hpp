// Describes matrices to TMA, Hopper's tensor memory accelerator.
#pragma once

#include "kernels/matmul/tensor.hpp"

namespace cudaprobe {

// Requires operands that suit the wgmma kernel.
kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& operands);

}  // namespace cudaprobe
