#include "kernels/matmul/data.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "kernels/common.cuh"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {
namespace {

__device__ double read_element(const void* values, Dtype type, int64_t i) {
  switch (type) {
    case Dtype::bf16:
      return __bfloat162float(static_cast<const __nv_bfloat16*>(values)[i]);
    case Dtype::fp16:
      return __half2float(static_cast<const __half*>(values)[i]);
    case Dtype::fp8:
      return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(values)[i]);
    case Dtype::fp64:
      return static_cast<const double*>(values)[i];
    default:
      return static_cast<const float*>(values)[i];
  }
}

__global__ void fill_matrix_kernel(void* values, Dtype type, int64_t count, uint64_t seed) {
  for (int64_t i = global_thread(); i < count; i += grid_threads()) {
    const float value = random_float(seed, i);
    switch (type) {
      case Dtype::fp32:
        static_cast<float*>(values)[i] = value;
        break;
      case Dtype::tf32:  // rounded here, so that the reference sees what the tensor cores do
        static_cast<uint32_t*>(values)[i] = (__float_as_uint(value) + 0x1000U) & ~0x1FFFU;
        break;
      case Dtype::bf16:
        static_cast<__nv_bfloat16*>(values)[i] = __float2bfloat16_rn(value);
        break;
      case Dtype::fp16:
        static_cast<__half*>(values)[i] = __float2half_rn(value);
        break;
      case Dtype::fp8:
        static_cast<__nv_fp8_e4m3*>(values)[i] = __nv_fp8_e4m3(value);
        break;
      case Dtype::fp64:
        static_cast<double*>(values)[i] = static_cast<double>(static_cast<int64_t>(random_word(seed, i))) * 0x1p-63;
        break;
    }
  }
}

__global__ void widen_kernel(double* to, const void* from, Dtype type, int64_t rows, int64_t columns, bool transpose) {
  for (int64_t i = global_thread(); i < rows * columns; i += grid_threads()) {
    to[i] = read_element(from, type, transpose ? i % rows * columns + i / rows : i);
  }
}

struct ValueIsNearReference {
  const void* values;
  Dtype type;
  const double* reference;
  Tolerance tolerance;

  __device__ bool operator()(int64_t i) const {
    return within(read_element(values, type, i), reference[i],
                  tolerance.absolute + tolerance.relative * fabs(reference[i]));
  }
};

}  // namespace

Launch fill_matrix(void* values, Dtype type, int64_t count, uint64_t seed) {
  return bind_striding(fill_matrix_kernel, count, values, type, count, seed);
}

Launch widen_matrix(double* to, const void* from, Dtype type, int64_t rows, int64_t columns, bool transpose) {
  return bind_striding(widen_kernel, rows * columns, to, from, type, rows, columns, transpose);
}

Launch check_matrix(const void* values, Dtype type, const double* reference, int64_t count, Tolerance tolerance,
                    Mismatches* found) {
  return bind_check(count, ValueIsNearReference{values, type, reference, tolerance}, found);
}

}  // namespace cudaprobe::kernels
