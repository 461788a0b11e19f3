#include "kernels/spin.hpp"

#include "kernels/common.cuh"

namespace cudaprobe::kernels {
namespace {

// One thread polls the host's flag. The time-out matters: where launches block, the host never reaches the flag.
__global__ void spin_kernel(volatile SpinFlags* flags, uint64_t timeout_ns) {
  const uint64_t start = nanoseconds_now();
  while (flags->released == 0) {
    if (nanoseconds_now() - start > timeout_ns) {
      flags->expired = 1;
      __threadfence_system();
      return;
    }
  }
}

}  // namespace

Launch spin_until_released(volatile SpinFlags* flags, uint64_t timeout_ns) {
  return bind_kernel(spin_kernel, {1, 1, 1}, {1, 1, 1}, 0, flags, timeout_ns);
}

}  // namespace cudaprobe::kernels
