// Describes matrices to TMA, Hopper's tensor memory accelerator.
#pragma once

#include "kernels/matmul/tensor.hpp"
#include "probes/matmul/tiling.hpp"

namespace cudaprobe {

// Requires a tiling of the wgmma kernel, and rows of A and B that start on 16 bytes.
kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& p, const Tiling& tiling);

}  // namespace cudaprobe
