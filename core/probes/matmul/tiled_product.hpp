// Runs a product on one of the tiled kernels.
#pragma once

#include <vector>

#include "cuda/handles.hpp"
#include "kernels/matmul/tensor.hpp"
#include "probes/matmul/tiling.hpp"

namespace cudaprobe {

// Requires a tiling of the wgmma kernel, and rows of A and B that start on 16 bytes.
kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& p, const Tiling& tiling);

// Our tiled kernels, bound to one product's matrices, with the passes that each tiling needs. The tilings share a
// workspace, so they must run on one stream.
class TiledProduct {
 public:
  // In fp32, B is K x N. Throws a Refusal when the workspace does not fit, or this build lacks the kernel.
  TiledProduct(const DeviceInfo& device, const kernels::TensorOperands& operands, const std::vector<Tiling>& tilings);
  TiledProduct(const DeviceInfo& device, const kernels::TensorOperands& operands, const Tiling& tiling)
      : TiledProduct(device, operands, std::vector{tiling}) {}

  // Those given, without any whose cluster this GPU has no room for.
  const std::vector<Tiling>& tilings() const { return tilings_; }
  // The description of a tiling's main kernel. Enqueuing it starts the other passes too.
  const kernels::Launch& launch(size_t tiling = 0) const { return launches_.at(tiling); }

  // Spoils the workspace, so that nothing left by an earlier run can make a later one right.
  void poison(cudaStream_t stream) const;

 private:
  Buffer padded_inputs_;
  Buffer partials_;
  std::vector<Tiling> tilings_;
  std::vector<kernels::Launch> launches_;
};

}  // namespace cudaprobe
