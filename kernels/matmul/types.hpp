// Matrices of the types that tensor cores multiply.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cudaprobe::kernels {

// fp8 is E4M3.
enum class Dtype { fp32, tf32, bf16, fp16, fp8, fp64 };
constexpr std::array<std::string_view, 6> enum_names(Dtype /*tag*/) {
  return {"fp32", "tf32", "bf16", "fp16", "fp8", "fp64"};
}

constexpr bool is_16_bit(Dtype type) { return type == Dtype::bf16 || type == Dtype::fp16; }

constexpr int64_t element_bytes(Dtype type) {
  return type == Dtype::fp64 ? 8 : type == Dtype::fp8 ? 1 : is_16_bit(type) ? 2 : 4;
}

// The type of C. Sums would overflow fp8, and tf32 describes only inputs.
constexpr Dtype product_type(Dtype type) {
  return type == Dtype::fp8 ? Dtype::bf16 : type == Dtype::tf32 ? Dtype::fp32 : type;
}

// Row-major and aligned to 16 bytes: A is M x K and C is M x N. B is stored transposed, as N x K, which is the one
// layout that tensor cores take in every type.
struct TensorOperands {
  const void* a;
  const void* b;
  void* c;
  int64_t m;
  int64_t n;
  int64_t k;
  Dtype type;
};

}  // namespace cudaprobe::kernels
