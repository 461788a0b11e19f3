#include "probes/matmul/tensor_maps.hpp"

#include <fmt/format.h>

#include "cuda/driver.hpp"
#include "run/case.hpp"

namespace cudaprobe {
namespace {

void encode_tensor_map(CUtensorMap& map, const void* matrix, kernels::Dtype type, cuuint64_t rows, cuuint64_t columns,
                       cuuint32_t box_rows) {
  const auto bytes = static_cast<cuuint32_t>(element_bytes(type));
  const std::array extents{columns, rows};
  const cuuint64_t row_bytes = columns * bytes;
  const std::array<cuuint32_t, 2> box{kernels::slice_bytes / bytes, box_rows};
  const std::array<cuuint32_t, 2> steps{1, 1};
  const CUresult result = CUDAPROBE_REQUIRE(driver_library(), cuTensorMapEncodeTiled)(
      &map, bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, const_cast<void*>(matrix),
      extents.data(), &row_bytes, box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result == CUDA_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("cuTensorMapEncodeTiled: CUDA error {} for a {}x{} matrix",
                                                static_cast<int>(result), rows, columns));
}

}  // namespace

kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& p, const Tiling& tiling) {
  const auto [rows, columns] = kernels::wgmma_tiles.at(tiling.tile);
  kernels::TensorMaps maps{};
  encode_tensor_map(maps.a, p.a, p.type, p.m, p.k, kernels::wgmma_input_box_rows(rows, tiling.cluster.across, p.m));
  encode_tensor_map(maps.b, p.b, p.type, p.n, p.k, kernels::wgmma_input_box_rows(columns, tiling.cluster.down, p.n));
  if (p.n % 8 == 0) encode_tensor_map(maps.c, p.c, product_type(p.type), p.m, p.n, kernels::wgmma_output_box_rows);
  if (tiling.narrows)
    encode_tensor_map(maps.narrow_b, p.b, p.type, p.n, p.k, kernels::wgmma_narrow_columns / tiling.cluster.down);
  return maps;
}

}  // namespace cudaprobe
