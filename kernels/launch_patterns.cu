#include "kernels/common.cuh"
#include "kernels/launch_patterns.hpp"

namespace cudaprobe::kernels {
namespace {

__global__ void tick_grid_kernel(unsigned long long* counter) {
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) atomicAdd(counter, 1ULL);
}

template <int bytes>
struct TickArguments {
  unsigned long long* counter;
  unsigned char filler[bytes - 8];
};

template <int bytes>
__global__ void tick_arguments_kernel(TickArguments<bytes> arguments) {
  atomicAdd(arguments.counter, static_cast<unsigned long long>(arguments.filler[bytes - 9]));
}

template <int bytes>
Launch bind_arguments(unsigned long long* counter) {
  TickArguments<bytes> arguments{counter, {}};
  arguments.filler[bytes - 9] = 1;
  return bind_kernel(tick_arguments_kernel<bytes>, {1, 1, 1}, {1, 1, 1}, 0, arguments);
}

__global__ void barriers_kernel(unsigned long long* counter, int barriers) {
  constexpr int unrolled = 32;
  int passed = 0;
  for (; passed < barriers; passed += unrolled) {
#pragma unroll
    for (int i = 0; i < unrolled; ++i) __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(counter, static_cast<unsigned long long>(passed));
}

}  // namespace

Launch tick_grid(unsigned long long* counter, int64_t blocks, LaunchKind kind) {
  constexpr int warp = 32;
  Launch launch = bind_kernel(tick_grid_kernel, {blocks, 1, 1}, {warp, 1, 1}, 0, counter);
  if (kind == LaunchKind::plain) return launch;
  launch.enqueue = [=](cudaStream_t stream) {
    cudaLaunchAttribute attribute{};
    if (kind == LaunchKind::cooperative) {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = 1;
    } else {
      attribute.id = cudaLaunchAttributeClusterDimension;
      attribute.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
    }
    const cudaLaunchConfig_t config{dim3(blocks), dim3(warp), 0, stream, &attribute, 1};
    return cudaLaunchKernelEx(&config, tick_grid_kernel, counter);
  };
  return launch;
}

Launch tick_with_arguments(unsigned long long* counter, int64_t bytes) {
  if (bytes == tick_argument_sizes[0]) return bind_arguments<tick_argument_sizes[0]>(counter);
  if (bytes == tick_argument_sizes[1]) return bind_arguments<tick_argument_sizes[1]>(counter);
  return bind_arguments<tick_argument_sizes[2]>(counter);
}

Launch pass_barriers(unsigned long long* counter, int64_t threads) {
  return bind_kernel(barriers_kernel, {1, 1, 1}, {threads, 1, 1}, 0, counter, barriers_per_launch);
}

}  // namespace cudaprobe::kernels
