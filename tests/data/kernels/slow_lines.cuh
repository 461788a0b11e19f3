// Inlined into the kernels of slow_lines.cu.
#pragma once

__device__ inline float element(const float* array, int index) {
  return __ldg(array + index);  // uncoalesced
}
