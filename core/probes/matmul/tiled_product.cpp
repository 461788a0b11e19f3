#include "probes/matmul/tiled_product.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "kernels/matmul/fp32.hpp"
#include "kernels/matmul/passes.hpp"
#include "run/case.hpp"

namespace cudaprobe {
namespace {

void encode_tensor_map(CUtensorMap& map, const void* matrix, kernels::Dtype type, cuuint64_t rows, cuuint64_t columns,
                       cuuint32_t box_rows) {
  const auto bytes = static_cast<cuuint32_t>(element_bytes(type));
  const std::array extents{columns, rows};
  const cuuint64_t row_bytes = columns * bytes;
  const std::array<cuuint32_t, 2> box{kernels::k_tile_bytes / bytes, box_rows};
  const std::array<cuuint32_t, 2> steps{1, 1};
  const CUresult result = CUDAPROBE_REQUIRE(driver_library(), cuTensorMapEncodeTiled)(
      &map, bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, const_cast<void*>(matrix),
      extents.data(), &row_bytes, box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result == CUDA_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("cuTensorMapEncodeTiled: CUDA error {} for a {}x{} matrix",
                                                static_cast<int>(result), rows, columns));
}

Buffer allocate_workspace(int64_t bytes) {
  require_device_memory(static_cast<double>(bytes));
  return Buffer::device(bytes);
}

int64_t partials_bytes(const kernels::TileSchedule& schedule) {
  return int64_t{schedule.work_tiles() - schedule.whole_tiles} * schedule.rows * schedule.columns * 4;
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

std::optional<kernels::Launch> bind_flex(const DeviceInfo& device, const kernels::TensorOperands& p,
                                         const Tiling& tiling) {
  const TileFacts facts = tile_facts(tiling, p.type, device);
  const kernels::TensorTile tile{static_cast<int>(facts.rows), static_cast<int>(facts.columns)};
  const auto encode = [&](CUtensorMap& map, bool of_a, int side) {
    const int64_t rows = of_a ? p.m : p.n;
    encode_tensor_map(map, of_a ? p.a : p.b, p.type, rows, p.k, kernels::wgmma_input_box_rows(side, 1, rows));
  };
  kernels::TensorMaps maps{};
  encode(maps.a, !tiling.transposed, tile.rows);
  encode(maps.b, tiling.transposed, tile.columns);
  encode_tensor_map(maps.c, p.c, p.type, p.m, p.n,
                    tiling.transposed ? kernels::flex_box_columns : kernels::wgmma_output_box_rows);
  return kernels::matmul_wgmma_flex(p, maps, {tiling.transposed, tiling.cluster},
                                    make_schedule(tiling, {p.m, p.n, p.k, p.type}, device));
}

}  // namespace

kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& p, const Tiling& tiling) {
  const auto [rows, columns] = kernels::wgmma_tiles.at(tiling.tile);
  kernels::TensorMaps maps{};
  encode_tensor_map(maps.a, p.a, p.type, p.m, p.k, kernels::wgmma_input_box_rows(rows, tiling.cluster.n, p.m));
  encode_tensor_map(maps.b, p.b, p.type, p.n, p.k, kernels::wgmma_input_box_rows(columns, tiling.cluster.m, p.n));
  if (p.n % 8 == 0) encode_tensor_map(maps.c, p.c, product_type(p.type), p.m, p.n, kernels::wgmma_output_box_rows);
  if (tiling.narrows)
    encode_tensor_map(maps.narrow_b, p.b, p.type, p.n, p.k, kernels::wgmma_narrow_columns / tiling.cluster.m);
  return maps;
}

TiledProduct::TiledProduct(const DeviceInfo& device, const kernels::TensorOperands& operands,
                           const std::vector<Tiling>& tilings) {
  const Product product{operands.m, operands.n, operands.k, operands.type};
  std::vector<kernels::Launch> first_passes;
  kernels::TensorOperands inputs = operands;
  if (const auto pitch = padded_pitch_bytes(product)) {
    padded_inputs_ = allocate_workspace((operands.m + operands.n) * *pitch);
    std::byte* const a = padded_inputs_.data();
    std::byte* const b = a + operands.m * *pitch;
    first_passes.push_back(kernels::pad_rows(operands, a, b, *pitch));
    // The zeros add nothing to any sum, and no K tile to K.
    inputs.a = a;
    inputs.b = b;
    inputs.k = *pitch / element_bytes(operands.type);
  }

  int64_t most_bytes = 0;
  for (const Tiling& tiling : tilings) {
    if (tiling.kernel != TiledKernel::wgmma_flex)
      most_bytes = std::max(most_bytes, partials_bytes(make_schedule(tiling, product, device)));
  }
  if (most_bytes > 0) partials_ = allocate_workspace(most_bytes);

  for (const Tiling& tiling : tilings) {
    std::vector<kernels::Launch> passes = first_passes;
    if (tiling.kernel == TiledKernel::wgmma_flex) {
      const auto flex = bind_flex(device, inputs, tiling);
      if (!flex) continue;
      passes.push_back(*flex);
    } else {
      kernels::TileSchedule schedule = make_schedule(tiling, product, device);
      schedule.partials = partials_.data<float>();
      allow_shared_memory(passes.emplace_back(bind_main_kernel(device, inputs, tiling, schedule)));
      if (partials_bytes(schedule) > 0) passes.push_back(kernels::add_partials(operands, schedule));
    }
    kernels::Launch launch = passes.at(first_passes.size());
    launch.enqueue = kernels::in_turn(std::move(passes));
    launches_.push_back(std::move(launch));
    tilings_.push_back(tiling);
  }
  if (tilings_.empty()) throw Refusal(Status::skipped, "this GPU has no room for a cluster of that many blocks");
}

void TiledProduct::poison(cudaStream_t stream) const {
  for (const Buffer* buffer : {&padded_inputs_, &partials_}) {
    if (buffer->bytes() > 0) CUDA_CHECK(cudaMemsetAsync(buffer->data(), 0xFF, buffer->bytes(), stream));
  }
}

}  // namespace cudaprobe
