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

// These order no memory but what publish_barriers() has published.
__device__ inline void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
__device__ inline void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
__device__ inline void sync_cluster() {
  arrive_in_cluster();
  wait_for_cluster();
}

// The same place in the shared memory of another block of the cluster.
__device__ inline uint32_t address_in_block(uint32_t address, int block) {
  uint32_t twin;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(twin) : "r"(address), "r"(block));
  return twin;
}

// Writes four values to another block, and counts their bytes at a barrier there.
__device__ inline void send_to_block(uint32_t to, const float* values, uint32_t barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];"
               :
               : "r"(to), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]), "r"(barrier)
               : "memory");
}

// Between two warpgroups, of which only one waits.
__device__ inline void signal_other_warpgroup() { asm volatile("bar.arrive 1, 256;" ::: "memory"); }
__device__ inline void wait_for_other_warpgroup() { asm volatile("bar.sync 1, 256;" ::: "memory"); }

__device__ inline void sync_first_warps(int warps) { asm volatile("bar.sync 1, %0;" ::"r"(warps * 32) : "memory"); }

__device__ inline void sync_warpgroup(int warpgroup) {
  asm volatile("bar.sync %0, 128;" ::"r"(2 + warpgroup) : "memory");
}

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

__device__ inline void store_matrices_transposed(uint32_t row_address, const uint32_t* pairs) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(row_address), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

__device__ inline uint4 read_chunk(uint32_t address) {
  uint4 chunk;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
               : "r"(address)
               : "memory");
  return chunk;
}

// Written plainly, the compiler may split it into four stores.
__device__ inline void write_chunk(void* global, uint4 chunk) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(global), "r"(chunk.x), "r"(chunk.y), "r"(chunk.z), "r"(chunk.w)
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

}  // namespace cudaprobe::kernels::hopper
