// Hopper's asynchronous instructions, each behind a name. Shared memory is given by its 32-bit address.
#pragma once

#include <cuda.h>

#include "kernels/matmul/tiles.cuh"

namespace cudaprobe::kernels::hopper {

// Barriers. A phase ends once the expected arrivals and bytes have all come, and phases alternate in parity.

__device__ inline void init_barrier(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ inline void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

__device__ inline void arrive_expecting(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// Arrives at this barrier's twin in a block of the cluster.
__device__ inline void arrive_in_block(uint32_t barrier, int block) {
  asm volatile(
      "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(
          barrier),
      "r"(block)
      : "memory");
}

__device__ inline void wait_for_phase(uint32_t barrier, int parity) {
  uint32_t ended = 0;
  while (ended == 0) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(barrier), "r"(parity)
                 : "memory");
  }
}

// It orders no memory but what publish_barriers() has published.
__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// Between two warpgroups, of which only one waits.
__device__ inline void signal_other_warpgroup() { asm volatile("bar.arrive 1, 256;" ::: "memory"); }
__device__ inline void wait_for_other_warpgroup() { asm volatile("bar.sync 1, 256;" ::: "memory"); }

// True in one lane of the warp. The compiler knows that, and keeps TMA's operands in uniform registers.
__device__ inline bool elect_one_lane() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

// TMA, the tensor memory accelerator. It reads zeros beyond a matrix's edge, and drops what would be written there.

__device__ inline void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

__device__ inline void load_box(uint32_t to, const CUtensorMap& map, int row, int column, uint32_t barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(to), "l"(&map), "r"(column), "r"(row), "r"(barrier)
               : "memory");
}

// One read of L2 fills the same address, and signals the same barrier, in each block of the mask.
__device__ inline void multicast_box(uint32_t to, const CUtensorMap& map, int row, int column, uint32_t barrier,
                                     uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;"
      :
      : "r"(to), "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(blocks)
      : "memory");
}

__device__ inline void store_box(const CUtensorMap& map, int row, int column, uint32_t from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;"
               :
               : "l"(&map), "r"(column), "r"(row), "r"(from)
               : "memory");
}

// Until all but the latest `pending` of this thread's stores have left shared memory.
template <int pending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

// Lets TMA see what this thread wrote to shared memory.
__device__ inline void publish_shared_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A warp writes four 8 x 8 matrices. Lane i gives the address of row i % 8 of matrix i / 8.
__device__ inline void store_matrices(uint32_t row_address, const uint32_t* pairs) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(row_address), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

__device__ inline uint16_t read_element(uint32_t address) {
  uint16_t bits;
  asm volatile("ld.shared.b16 %0, [%1];" : "=h"(bits) : "r"(address) : "memory");
  return bits;
}

// Registers, which a warpgroup can hand to the others in its block.

template <int count>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}

template <int count>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

// Tensor cores.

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
#define LIST_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define LIST_32 LIST_16 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define LIST_64 LIST_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define LIST_72 LIST_64 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define LIST_96 LIST_72 \
  ", %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define LIST_128 LIST_96 \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUMS_16 SIXTEEN(0)
#define SUMS_32 SUMS_16, SIXTEEN(16)
#define SUMS_64 SUMS_32, SIXTEEN(32), SIXTEEN(48)
#define SUMS_72 SUMS_64, FOUR(64), FOUR(68)
#define SUMS_96 SUMS_64, SIXTEEN(64), SIXTEEN(80)
#define SUMS_128 SUMS_96, SIXTEEN(96), SIXTEEN(112)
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
MULTIPLY_ASYNC(16, "m64n32", "%16, %17", "%18")
MULTIPLY_ASYNC(32, "m64n64", "%32, %33", "%34")
MULTIPLY_ASYNC(64, "m64n128", "%64, %65", "%66")
MULTIPLY_ASYNC(72, "m64n144", "%72, %73", "%74")
MULTIPLY_ASYNC(96, "m64n192", "%96, %97", "%98")
MULTIPLY_ASYNC(128, "m64n256", "%128, %129", "%130")
// clang-format on

}  // namespace cudaprobe::kernels::hopper
