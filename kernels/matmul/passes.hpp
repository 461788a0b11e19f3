// Work that takes several launches.
#pragma once

#include <vector>

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// For Launch::enqueue. It stops at the first launch that fails.
inline std::function<cudaError_t(cudaStream_t)> in_turn(std::vector<Launch> passes) {
  return [passes = std::move(passes)](cudaStream_t stream) {
    for (const Launch& pass : passes) {
      if (const cudaError_t status = pass.enqueue(stream); status != cudaSuccess) return status;
    }
    return cudaSuccess;
  };
}

}  // namespace cudaprobe::kernels
