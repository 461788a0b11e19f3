#include "probes/matmul/tiled_product.hpp"

#include "cuda/check.hpp"
#include "kernels/matmul/fp32.hpp"
#include "kernels/matmul/passes.hpp"
#include "probes/matmul/tensor_maps.hpp"

namespace cudaprobe {
namespace {

Buffer allocate_workspace(int64_t bytes) {
  require_device_memory(static_cast<double>(bytes));
  return Buffer::device(bytes);
}

kernels::Launch bind_main_kernel(const DeviceInfo& device, const kernels::TensorOperands& p, const Tiling& tiling,
                                 const kernels::TileSchedule& schedule) {
  if (tiling.kernel == TiledKernel::ffma) {
    return kernels::matmul_ffma(
        {static_cast<const float*>(p.a), static_cast<const float*>(p.b), static_cast<float*>(p.c), p.m, p.n, p.k},
        tiling.tile, schedule);
  }
  if (tiling.kernel == TiledKernel::wgmma) {
    return kernels::matmul_wgmma(p, make_tensor_maps(p, tiling), tiling.tile, tiling.cluster, schedule,
                                 device.sm_count.value());
  }
  kernels::Launch launch = kernels::matmul_mma(p, tiling.tile, schedule);
  cudaFuncAttributes attributes{};
  CUDA_CHECK(cudaFuncGetAttributes(&attributes, launch.kernel));
  if (attributes.ptxVersion < 80) {
    throw Refusal(Status::skipped, "this build has only code for compute capability 7.x, which lacks the mma kernel");
  }
  return launch;
}

}  // namespace

TiledProduct::TiledProduct(const DeviceInfo& device, const kernels::TensorOperands& operands, const Tiling& tiling) {
  std::vector<kernels::Launch> passes;
  kernels::TensorOperands inputs = operands;
  if (const auto pitch = padded_pitch_bytes({operands.m, operands.n, operands.k, operands.type})) {
    padded_inputs_ = allocate_workspace((operands.m + operands.n) * *pitch);
    std::byte* const a = padded_inputs_.data();
    std::byte* const b = a + operands.m * *pitch;
    passes.push_back(kernels::pad_rows(operands, a, b, *pitch));
    // The zeros add nothing to any sum, and no slice to K.
    inputs.a = a;
    inputs.b = b;
    inputs.k = *pitch / element_bytes(operands.type);
  }

  kernels::TileSchedule schedule = make_schedule(tiling, {operands.m, operands.n, operands.k, operands.type}, device);
  const int64_t parts = schedule.jobs() - schedule.whole_tiles;
  if (parts > 0) partials_ = allocate_workspace(parts * schedule.rows * schedule.columns * 4);
  schedule.partials = partials_.data<float>();
  launch_ = passes.emplace_back(bind_main_kernel(device, inputs, tiling, schedule));
  allow_shared_memory(launch_);
  if (parts > 0) passes.push_back(kernels::add_partials(operands, schedule));
  launch_.enqueue = kernels::in_turn(std::move(passes));
}

void TiledProduct::poison(cudaStream_t stream) const {
  for (const Buffer* buffer : {&padded_inputs_, &partials_}) {
    if (buffer->bytes() > 0) CUDA_CHECK(cudaMemsetAsync(buffer->data(), 0xFF, buffer->bytes(), stream));
  }
}

}  // namespace cudaprobe
