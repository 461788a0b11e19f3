#include "probes/matmul/tensor_maps.hpp"

#include <fmt/format.h>

#include "cuda/driver.hpp"
#include "run/case.hpp"

namespace cudaprobe {
namespace {

void encode_tensor_map(CUtensorMap& map, const void* matrix, cuuint64_t rows, cuuint64_t columns, cuuint32_t box_rows) {
  const std::array extents{columns, rows};
  const cuuint64_t row_bytes = columns * 2;
  const std::array<cuuint32_t, 2> box{kernels::wgmma_box_columns, box_rows};
  const std::array<cuuint32_t, 2> steps{1, 1};
  const CUresult result = CUDAPROBE_REQUIRE(driver_library(), cuTensorMapEncodeTiled)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, const_cast<void*>(matrix), extents.data(), &row_bytes, box.data(),
      steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result == CUDA_SUCCESS) return;
  throw CaseFailure(Status::failed, fmt::format("cuTensorMapEncodeTiled: CUDA error {} for a {}x{} matrix",
                                                static_cast<int>(result), rows, columns));
}

}  // namespace

kernels::TensorMaps make_tensor_maps(const kernels::TensorOperands& operands) {
  kernels::TensorMaps maps{};
  encode_tensor_map(maps.a, operands.a, operands.m, operands.k, kernels::wgmma_input_box_rows);
  encode_tensor_map(maps.b, operands.b, operands.n, operands.k, kernels::wgmma_input_box_rows);
  encode_tensor_map(maps.c, operands.c, operands.m, operands.n, kernels::wgmma_output_box_rows);
  return maps;
}

}  // namespace cudaprobe
