// The bf16 and fp16 kernel for Hopper. A block stays on its SM and works through 128 x 256 tiles of C.
//
// One thread, the producer, has TMA fill a ring of stages with slices of A and B. Two consumer warpgroups
// multiply them, 64 rows each. A stage has a `full` barrier and an `empty` one, so neither side waits for the other
// until the ring runs dry or fills up. Blocks work in pairs on tiles one above the other, which need the same slice of
// B, so each fetches half of it for both.
#include "kernels/matmul/hopper.cuh"
#include "kernels/matmul/tensor.hpp"

namespace cudaprobe::kernels {
namespace {

using namespace hopper;

constexpr int tile_rows = 128;
constexpr int tile_columns = 256;
constexpr int slice_depth = wgmma_box_columns;
constexpr int stages = 4;
constexpr int cluster_blocks = 2;
constexpr int band_tiles = 8;

constexpr int consumer_warps = 8;
constexpr int block_threads = 128 + consumer_warps * 32;

constexpr int input_box_bytes = wgmma_input_box_rows * 128;
constexpr int output_box_bytes = wgmma_output_box_rows * 128;
constexpr int output_boxes = tile_columns / wgmma_box_columns;  // for each warp and tile
constexpr int stage_bytes = input_box_bytes * (1 + cluster_blocks);

static_assert(tile_rows == wgmma_input_box_rows && tile_columns == cluster_blocks * wgmma_input_box_rows);
static_assert(tile_rows == consumer_warps * wgmma_output_box_rows);

// Where things lie in a block's shared memory. The swizzle needs each box to start on 1024 bytes.
struct SharedLayout {
  static constexpr int outboxes_at = stages * stage_bytes;
  static constexpr int barriers_at = outboxes_at + consumer_warps * 2 * output_box_bytes;
  static constexpr int bytes = barriers_at + 2 * stages * 8;
  static_assert(bytes <= 227 * 1024);

  uint32_t start;

  __device__ uint32_t a(int stage) const { return start + stage * stage_bytes; }
  __device__ uint32_t b(int stage) const { return a(stage) + input_box_bytes; }
  __device__ uint32_t outbox(int warp, int box) const {
    return start + outboxes_at + (warp * 2 + box % 2) * output_box_bytes;
  }
  __device__ uint32_t full(int stage) const { return start + barriers_at + stage * 8; }
  __device__ uint32_t empty(int stage) const { return full(stages + stage); }
};

// A place in the ring. Producer and consumers each count the slices that they have handled.
struct RingCursor {
  uint32_t slices = 0;

  __device__ int stage() const { return slices % stages; }
  __device__ int previous_stage() const { return (slices - 1) % stages; }
  __device__ int parity() const { return slices / stages % 2; }
};

// The work, counted in pairs of tiles. Clusters take them in turn.
struct Schedule {
  int pairs_down;
  int pairs_across;
  int slices;

  __device__ static int rank() { return blockIdx.x % cluster_blocks; }
  __device__ static int first() { return blockIdx.x / cluster_blocks; }
  __device__ static int stride() { return gridDim.x / cluster_blocks; }
  __host__ __device__ int pairs() const { return pairs_down * pairs_across; }

  // The first element of this block's tile.
  __device__ TilePosition corner(int pair) const {
    const auto [row, column] = tile_position<band_tiles>(pair, pairs_down, pairs_across);
    return {(row * cluster_blocks + rank()) * tile_rows, column * tile_columns};
  }
};

__device__ void produce(const TensorMaps& maps, Schedule schedule, SharedLayout shared) {
  constexpr uint16_t both_blocks = 0b11;
  const int half = Schedule::rank();
  RingCursor ring;
  for (int pair = Schedule::first(); pair < schedule.pairs(); pair += Schedule::stride()) {
    const auto [top, left] = schedule.corner(pair);
    for (int slice = 0; slice < schedule.slices; ++slice, ++ring.slices) {
      const int stage = ring.stage();
      // On the first lap, the phase before the first counts as ended.
      wait_for_phase(shared.empty(stage), ring.parity() ^ 1);
      arrive_expecting(shared.full(stage), stage_bytes);
      load_box(shared.a(stage), maps.a, top, slice * slice_depth, shared.full(stage));
      multicast_box(shared.b(stage) + half * input_box_bytes, maps.b, left + half * wgmma_input_box_rows,
                    slice * slice_depth, shared.full(stage), both_blocks);
    }
  }
}

// A warp's 16 rows of a finished tile. Rounded, they take half the registers, so they can wait there while the next
// tile starts and the tensor cores never idle for a store.
struct FinishedRows {
  uint32_t pairs[64];
  TilePosition corner;

  // Sends 64 columns to C, through one of the warp's two outboxes.
  __device__ void send(int box, const CUtensorMap& c, SharedLayout shared, int warp, int lane) const {
    const uint32_t outbox = shared.outbox(warp, box);
    if (lane == 0) wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      store_matrices(outbox + swizzled_offset(lane % 16, 2 * i + lane / 16), &pairs[box * 16 + i * 4]);
    }
    publish_shared_writes();
    __syncwarp();
    if (lane == 0)
      store_box(c, corner.row + warp * wgmma_output_box_rows, corner.column + box * wgmma_box_columns, outbox);
  }
};

template <class Element>
__device__ void consume(const CUtensorMap& c, Schedule schedule, SharedLayout shared, int warp) {
  const int lane = threadIdx.x % 32;
  const uint32_t own_rows = warp / 4 * (input_box_bytes / 2);
  float sums[128];
  FinishedRows finished;
  RingCursor ring;

  // Both producers write to this block's stage, so both are told.
  const auto release_previous_stage = [&] {
    if (lane < cluster_blocks) arrive_in_block(shared.empty(ring.previous_stage()), lane);
  };
  // Starts one slice's products, and waits only for those of the slice before.
  const auto multiply_slice = [&](bool first) {
    const uint64_t a = describe_operand(shared.a(ring.stage()) + own_rows);
    const uint64_t b = describe_operand(shared.b(ring.stage()));
    wait_for_phase(shared.full(ring.stage()), ring.parity());
    begin_multiplies();
    // Sixteen elements further along K are two 16-byte units further in a descriptor.
#pragma unroll
    for (int i = 0; i < slice_depth / 16; ++i) multiply_async<Element>(sums, a + 2 * i, b + 2 * i, !first || i > 0);
    commit_multiplies();
    if (!first) {
      wait_for_multiplies<1>();
      release_previous_stage();
    }
    ++ring.slices;
  };

  for (int pair = Schedule::first(); pair < schedule.pairs(); pair += Schedule::stride()) {
#pragma unroll
    for (int slice = 0; slice < output_boxes; ++slice) {
      if (slice == 0 || slice < schedule.slices) multiply_slice(slice == 0);
      if (pair != Schedule::first()) finished.send(slice, c, shared, warp, lane);
    }
    finished.corner = schedule.corner(pair);
#pragma unroll 1
    for (int slice = output_boxes; slice < schedule.slices; ++slice) multiply_slice(false);
    wait_for_multiplies<0>();
    release_previous_stage();
    hold_until_here(sums);
#pragma unroll
    for (int i = 0; i < 64; ++i) finished.pairs[i] = pack_pair<Element>(sums[2 * i], sums[2 * i + 1]);
  }
#pragma unroll
  for (int box = 0; box < output_boxes; ++box) finished.send(box, c, shared, warp, lane);
  if (lane == 0) wait_for_stores<0>();
}

// Requires no more clusters than there are pairs of tiles.
template <class Element>
__global__ void __cluster_dims__(cluster_blocks, 1, 1) __launch_bounds__(block_threads, 1)
    wgmma_kernel(const __grid_constant__ TensorMaps maps, Schedule schedule) {
  extern __shared__ __align__(1024) uint8_t wgmma_memory[];
  const SharedLayout shared{shared_address(wgmma_memory)};
  // The shuffle shows the compiler that a warp's threads agree, so that descriptors stay in uniform registers.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);

  if (threadIdx.x == 0) {
    prefetch_map(maps.a);
    prefetch_map(maps.b);
    prefetch_map(maps.c);
    for (int stage = 0; stage < stages; ++stage) {
      init_barrier(shared.full(stage), 1);
      init_barrier(shared.empty(stage), cluster_blocks * consumer_warps);
    }
    publish_barriers();
  }
  sync_cluster();
  let_next_kernel_start();
  wait_for_previous_kernel();

  if (warp < 4) {
    shrink_registers<40>();
    if (threadIdx.x == 0) produce(maps, schedule, shared);
  } else {
    grow_registers<232>();
    consume<Element>(maps.c, schedule, shared, warp - 4);
  }
  // A block's barriers must outlive its partner's last arrival.
  __syncwarp();
  sync_cluster();
}

}  // namespace

Launch matmul_wgmma(const TensorOperands& p, const TensorMaps& maps, int64_t sm_count) {
  const Schedule schedule{static_cast<int>(blocks_for(p.m, cluster_blocks * tile_rows)),
                          static_cast<int>(blocks_for(p.n, tile_columns)),
                          static_cast<int>(blocks_for(p.k, slice_depth))};
  // The fewest clusters that need no further round: more would finish no sooner, and share less in L2.
  const int64_t rounds = blocks_for(schedule.pairs(), std::max<int64_t>(1, sm_count / cluster_blocks));
  const int64_t clusters = blocks_for(schedule.pairs(), rounds);
  return bind_kernel<Overlap::with_previous>(p.type == Dtype::bf16 ? wgmma_kernel<__nv_bfloat16> : wgmma_kernel<__half>,
                                             {clusters * cluster_blocks, 1, 1}, {block_threads, 1, 1},
                                             SharedLayout::bytes, maps, schedule);
}

}  // namespace cudaprobe::kernels
