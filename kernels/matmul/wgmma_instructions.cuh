// The instructions with which a warpgroup multiplies on Hopper's tensor cores.
#pragma once

#include "kernels/matmul/tensor.hpp"

namespace cudaprobe::kernels::hopper {

// Describes swizzled rows of 128 bytes, in groups of eight that lie 1024 bytes apart.
__device__ inline uint64_t describe_operand(uint32_t address) {
  constexpr uint64_t swizzle_128 = uint64_t{1} << 62;
  constexpr uint64_t group_stride = uint64_t{1024 / 16} << 32;
  return swizzle_128 | group_stride | (address & 0x3FFFF) / 16;
}

__device__ inline void begin_multiplies() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_multiplies() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Until all but the latest `pending` commits are complete.
template <int pending>
__device__ void wait_for_multiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

// Keeps the compiler from reading the sums before this point: it does not know that they arrive late.
template <int count>
__device__ void hold_until_here(float (&sums)[count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// PTX wants each of the sums spelt out, and the operands after them numbered.
// clang-format off
#define LIST_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define LIST_12 LIST_8 ", %8, %9, %10, %11"
#define LIST_16 LIST_12 ", %12, %13, %14, %15"
#define LIST_20 LIST_16 ", %16, %17, %18, %19"
#define LIST_24 LIST_20 ", %20, %21, %22, %23"
#define LIST_28 LIST_24 ", %24, %25, %26, %27"
#define LIST_32 LIST_28 ", %28, %29, %30, %31"
#define LIST_36 LIST_32 ", %32, %33, %34, %35"
#define LIST_40 LIST_36 ", %36, %37, %38, %39"
#define LIST_44 LIST_40 ", %40, %41, %42, %43"
#define LIST_48 LIST_44 ", %44, %45, %46, %47"
#define LIST_52 LIST_48 ", %48, %49, %50, %51"
#define LIST_56 LIST_52 ", %52, %53, %54, %55"
#define LIST_60 LIST_56 ", %56, %57, %58, %59"
#define LIST_64 LIST_60 ", %60, %61, %62, %63"
#define LIST_68 LIST_64 ", %64, %65, %66, %67"
#define LIST_72 LIST_68 ", %68, %69, %70, %71"
#define LIST_76 LIST_72 ", %72, %73, %74, %75"
#define LIST_80 LIST_76 ", %76, %77, %78, %79"
#define LIST_84 LIST_80 ", %80, %81, %82, %83"
#define LIST_88 LIST_84 ", %84, %85, %86, %87"
#define LIST_92 LIST_88 ", %88, %89, %90, %91"
#define LIST_96 LIST_92 ", %92, %93, %94, %95"
#define LIST_100 LIST_96 ", %96, %97, %98, %99"
#define LIST_104 LIST_100 ", %100, %101, %102, %103"
#define LIST_108 LIST_104 ", %104, %105, %106, %107"
#define LIST_112 LIST_108 ", %108, %109, %110, %111"
#define LIST_116 LIST_112 ", %112, %113, %114, %115"
#define LIST_120 LIST_116 ", %116, %117, %118, %119"
#define LIST_124 LIST_120 ", %120, %121, %122, %123"
#define LIST_128 LIST_124 ", %124, %125, %126, %127"
#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_8 FOUR(0), FOUR(4)
#define SUMS_12 SUMS_8, FOUR(8)
#define SUMS_16 SUMS_12, FOUR(12)
#define SUMS_20 SUMS_16, FOUR(16)
#define SUMS_24 SUMS_20, FOUR(20)
#define SUMS_28 SUMS_24, FOUR(24)
#define SUMS_32 SUMS_28, FOUR(28)
#define SUMS_36 SUMS_32, FOUR(32)
#define SUMS_40 SUMS_36, FOUR(36)
#define SUMS_44 SUMS_40, FOUR(40)
#define SUMS_48 SUMS_44, FOUR(44)
#define SUMS_52 SUMS_48, FOUR(48)
#define SUMS_56 SUMS_52, FOUR(52)
#define SUMS_60 SUMS_56, FOUR(56)
#define SUMS_64 SUMS_60, FOUR(60)
#define SUMS_68 SUMS_64, FOUR(64)
#define SUMS_72 SUMS_68, FOUR(68)
#define SUMS_76 SUMS_72, FOUR(72)
#define SUMS_80 SUMS_76, FOUR(76)
#define SUMS_84 SUMS_80, FOUR(80)
#define SUMS_88 SUMS_84, FOUR(84)
#define SUMS_92 SUMS_88, FOUR(88)
#define SUMS_96 SUMS_92, FOUR(92)
#define SUMS_100 SUMS_96, FOUR(96)
#define SUMS_104 SUMS_100, FOUR(100)
#define SUMS_108 SUMS_104, FOUR(104)
#define SUMS_112 SUMS_108, FOUR(108)
#define SUMS_116 SUMS_112, FOUR(112)
#define SUMS_120 SUMS_116, FOUR(116)
#define SUMS_124 SUMS_120, FOUR(120)
#define SUMS_128 SUMS_124, FOUR(124)
#define WGMMA(count, shape, a_and_b, flag, layouts) \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, " flag ", 0; wgmma.mma_async.sync.aligned." shape \
               " {" LIST_##count "}, " a_and_b ", add, 1, 1" layouts "; }" \
               : SUMS_##count : "l"(a), "l"(b), "r"(int{add}))
#define MULTIPLY_ASYNC(count, shape, a_and_b, flag) \
  template <Dtype type> \
  __device__ void multiply_async(float (&sums)[count], uint64_t a, uint64_t b, bool add) { \
    if constexpr (type == Dtype::bf16) WGMMA(count, shape "k16.f32.bf16.bf16", a_and_b, flag, ", 0, 0"); \
    if constexpr (type == Dtype::fp16) WGMMA(count, shape "k16.f32.f16.f16", a_and_b, flag, ", 0, 0"); \
    if constexpr (type == Dtype::fp8) WGMMA(count, shape "k32.f32.e4m3.e4m3", a_and_b, flag, ""); \
  }

// A warpgroup starts a product of 64 rows over 32 bytes of K, which adds to the sums or replaces them.
MULTIPLY_ASYNC(8, "m64n16", "%8, %9", "%10")
MULTIPLY_ASYNC(12, "m64n24", "%12, %13", "%14")
MULTIPLY_ASYNC(16, "m64n32", "%16, %17", "%18")
MULTIPLY_ASYNC(20, "m64n40", "%20, %21", "%22")
MULTIPLY_ASYNC(24, "m64n48", "%24, %25", "%26")
MULTIPLY_ASYNC(28, "m64n56", "%28, %29", "%30")
MULTIPLY_ASYNC(32, "m64n64", "%32, %33", "%34")
MULTIPLY_ASYNC(36, "m64n72", "%36, %37", "%38")
MULTIPLY_ASYNC(40, "m64n80", "%40, %41", "%42")
MULTIPLY_ASYNC(44, "m64n88", "%44, %45", "%46")
MULTIPLY_ASYNC(48, "m64n96", "%48, %49", "%50")
MULTIPLY_ASYNC(52, "m64n104", "%52, %53", "%54")
MULTIPLY_ASYNC(56, "m64n112", "%56, %57", "%58")
MULTIPLY_ASYNC(60, "m64n120", "%60, %61", "%62")
MULTIPLY_ASYNC(64, "m64n128", "%64, %65", "%66")
MULTIPLY_ASYNC(68, "m64n136", "%68, %69", "%70")
MULTIPLY_ASYNC(72, "m64n144", "%72, %73", "%74")
MULTIPLY_ASYNC(76, "m64n152", "%76, %77", "%78")
MULTIPLY_ASYNC(80, "m64n160", "%80, %81", "%82")
MULTIPLY_ASYNC(84, "m64n168", "%84, %85", "%86")
MULTIPLY_ASYNC(88, "m64n176", "%88, %89", "%90")
MULTIPLY_ASYNC(92, "m64n184", "%92, %93", "%94")
MULTIPLY_ASYNC(96, "m64n192", "%96, %97", "%98")
MULTIPLY_ASYNC(100, "m64n200", "%100, %101", "%102")
MULTIPLY_ASYNC(104, "m64n208", "%104, %105", "%106")
MULTIPLY_ASYNC(108, "m64n216", "%108, %109", "%110")
MULTIPLY_ASYNC(112, "m64n224", "%112, %113", "%114")
MULTIPLY_ASYNC(116, "m64n232", "%116, %117", "%118")
MULTIPLY_ASYNC(120, "m64n240", "%120, %121", "%122")
MULTIPLY_ASYNC(124, "m64n248", "%124, %125", "%126")
MULTIPLY_ASYNC(128, "m64n256", "%128, %129", "%130")
// clang-format on

// Starts the products of one K tile. 32 bytes further along K are two 16-byte units further in a descriptor.
template <Dtype type, int count>
__device__ void start_k_tile(float (&sums)[count], uint32_t a, uint32_t b, bool add) {
  const uint64_t a_operand = describe_operand(a);
  const uint64_t b_operand = describe_operand(b);
  begin_multiplies();
#pragma unroll
  for (int i = 0; i < k_tile_bytes / 32; ++i) {
    multiply_async<type>(sums, a_operand + 2 * i, b_operand + 2 * i, add || i > 0);
  }
  commit_multiplies();
}

}  // namespace cudaprobe::kernels::hopper
