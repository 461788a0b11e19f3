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

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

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

// Registers, which a warpgroup can hand to the others in its block.

template <int count>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}

template <int count>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

// Overlapping launches. The next kernel in the stream may set itself up early, but waits before it touches memory.

__device__ inline void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
__device__ inline void wait_for_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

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
__device__ inline void hold_until_here(float (&sums)[128]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// PTX wants each of the 128 sums spelt out.
// clang-format off
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define WGMMA(type) \
  asm volatile( \
      "{ .reg .pred add; setp.ne.b32 add, %130, 0;" \
      "wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type " {" \
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
      "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
      "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
      "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
      "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127" \
      "}, %128, %129, add, 1, 1, 0, 0; }" \
      : SUMS_64(0), SUMS_64(64) : "l"(a), "l"(b), "r"(int{add}))
// clang-format on

// A warpgroup starts a 64 x 256 x 16 product, which adds to the sums or replaces them.
template <class Element>
__device__ void multiply_async(float (&sums)[128], uint64_t a, uint64_t b, bool add) {
  if constexpr (is_bf16<Element>) {
    WGMMA("bf16");
  } else {
    WGMMA("f16");
  }
}

#undef WGMMA
#undef SUMS_64
#undef SUMS_16
#undef SUMS_4

}  // namespace cudaprobe::kernels::hopper
