// The bf16, fp16 and fp8 kernel for Hopper. A block stays on its SM and works through the work tiles of a schedule.
//
// One thread, the producer, has TMA fill a ring of stages with K tiles of A and B. One or two consumer warpgroups
// multiply them, 64 rows each. A stage has a `full` mbarrier and an `empty` one, so neither side waits for the other
// until the ring runs dry or fills up.
#include "kernels/matmul/hopper.cuh"
#include "kernels/matmul/tensor.hpp"
#include "kernels/matmul/wgmma_instructions.cuh"

namespace cudaprobe::kernels {
namespace {

using namespace hopper;

constexpr int producer_warps = 4;  // registers are handed over by whole warpgroups
constexpr int most_stages = 16;
constexpr int output_box_columns = k_tile_bytes / 2;
constexpr int output_box_bytes = wgmma_output_box_rows * k_tile_bytes;

template <Dtype Type, int index>
struct Tile {
  static constexpr bool can_narrow = wgmma_can_narrow(Type, index);

  static constexpr Dtype type = Type;
  static constexpr int rows = wgmma_tiles[index].rows;
  static constexpr int columns = wgmma_tiles[index].columns;
  static constexpr int depth = k_tile_bytes / element_bytes(type);
  static constexpr int consumer_warps = rows / wgmma_output_box_rows;
  static constexpr int threads = wgmma_threads(rows);
  static constexpr int sums = columns / 2;                                      // in each thread
  static constexpr int output_boxes = blocks_for(columns, output_box_columns);  // for each warp

  // Shared memory holds the barriers, two outboxes for each warp, and the stages. The swizzle needs each box to start
  // on 1024 bytes.
  static constexpr int outboxes_at = 1024;
  static constexpr int stages_at = outboxes_at + consumer_warps * std::min(2, output_boxes) * output_box_bytes;
  static constexpr int stage_bytes = (rows + columns) * k_tile_bytes;
};

struct Task {
  TileSchedule schedule;
  Cluster cluster;
  int stages;
  int a_box_rows;
  int b_box_rows;
  int m;
  int n;
  uint16_t* c;

  // Clusters take the work tiles in turn.
  __device__ int first_work_tile() const { return blockIdx.x >> (cluster.blocks() - 1); }
  __device__ int work_tile_stride() const { return gridDim.x >> (cluster.blocks() - 1); }
  // After its work tiles, a cluster may have one narrow tile.
  __device__ bool has_narrow_tile() const { return first_work_tile() < schedule.narrow_tiles; }
  // This block's place in its cluster.
  __device__ int row_in_cluster() const { return blockIdx.x & (cluster.m - 1); }
  __device__ int column_in_cluster() const { return blockIdx.x & (cluster.n - 1); }
};

struct BlockCorner {
  int top;
  int left;
};

template <class T>
__device__ BlockCorner block_corner(const Task& task, int work_tile) {
  const auto [top, left] = corner_of(task.schedule, work_tile);
  return {static_cast<int>(top) + task.row_in_cluster() * T::rows,
          static_cast<int>(left) + task.column_in_cluster() * T::columns};
}

// Whole tiles leave the left end of the last raster group, and more of its lower rows than of its upper ones. So narrow
// tiles are numbered up its columns, from the left. Where one reaches into a whole tile, both write the same values.
template <class T>
__device__ BlockCorner narrow_corner(const Task& task) {
  const TileSchedule& s = task.schedule;
  const int height = (s.tiles_m - 1) % s.raster_group + 1;
  return {(s.tiles_m - 1 - task.first_work_tile() % height) * s.rows + task.row_in_cluster() * T::rows,
          task.first_work_tile() / height * wgmma_narrow_columns};
}

// A place in the ring of stages. The producer and each consumer keep their own.
template <class T>
struct Ring {
  uint32_t shared;
  int stages;
  int stage = 0;
  int parity = 0;

  __device__ uint32_t a() const { return shared + T::stages_at + stage * T::stage_bytes; }
  __device__ uint32_t b() const { return a() + T::rows * k_tile_bytes; }
  __device__ uint32_t full() const { return shared + stage * 8; }
  __device__ uint32_t empty() const { return full() + most_stages * 8; }

  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

template <class T>
__device__ void produce(const TensorMaps& maps, const Task& task, Ring<T> ring) {
  const int a_share = task.column_in_cluster() * task.a_box_rows;
  const auto fetch = [&](uint32_t to, const CUtensorMap& map, int row, int k_tile, int sharers) {
    constexpr uint16_t both_blocks = 0b11;
    if (sharers == 1) return load_box(to, map, row, k_tile * T::depth, ring.full());
    multicast_box(to, map, row, k_tile * T::depth, ring.full(), both_blocks);
  };
  const auto fetch_tile = [&](BlockCorner corner, KTileRange range, const CUtensorMap& b, int b_box_rows) {
    const int b_share = task.row_in_cluster() * b_box_rows;
    const int bytes = (task.a_box_rows * task.cluster.n + b_box_rows * task.cluster.m) * k_tile_bytes;
    // The consumers wait for what this thread fetches, so they touch no memory sooner either.
    wait_for_previous_kernel();
#pragma unroll 1
    for (int k_tile = range.first; k_tile < range.first + range.count; ++k_tile, ring.advance()) {
      // On the first lap, the phase before the first counts as ended.
      wait_for_phase(ring.empty(), ring.parity ^ 1);
      arrive_expecting(ring.full(), bytes);
      fetch(ring.a() + a_share * k_tile_bytes, maps.a, corner.top + a_share, k_tile, task.cluster.n);
      fetch(ring.b() + b_share * k_tile_bytes, b, corner.left + b_share, k_tile, task.cluster.m);
    }
  };
  for (int work_tile = task.first_work_tile(); work_tile < task.schedule.work_tiles();
       work_tile += task.work_tile_stride()) {
    fetch_tile(block_corner<T>(task, work_tile), k_tiles_of(task.schedule, work_tile), maps.b, task.b_box_rows);
  }
  if (T::can_narrow && task.has_narrow_tile()) {
    fetch_tile(narrow_corner<T>(task), {0, task.schedule.k_tiles}, maps.narrow_b,
               wgmma_narrow_columns / task.cluster.m);
  }
  if (task.cluster.blocks() == 1) return;
  // A block's barriers must outlive its partner's last arrival.
  for (int i = 0; i < task.stages; ++i, ring.advance()) wait_for_phase(ring.empty(), ring.parity ^ 1);
}

// A warp's 16 rows of a finished tile. Rounded, they take half the registers, so they can wait there while the next
// tile starts and the tensor cores never idle for a store.
template <Dtype type, int tile_columns>
struct FinishedRows {
  static constexpr int boxes = blocks_for(tile_columns, output_box_columns);

  uint32_t outboxes;
  bool unsent = false;
  BlockCorner corner;
  uint32_t pairs[tile_columns / 4];

  __device__ void round(const float (&sums)[tile_columns / 2]) {
#pragma unroll
    for (int i = 0; i < tile_columns / 4; ++i) pairs[i] = pack_pair<type>(sums[2 * i], sums[2 * i + 1]);
  }

  // Sends 64 columns to C, through one of the warp's outboxes.
  __device__ void send(int box, const CUtensorMap& map, const Task& task) const {
    constexpr int columns = tile_columns < output_box_columns ? tile_columns : output_box_columns;
    const int lane = threadIdx.x % 32;
    const uint32_t outbox = outboxes + box % 2 * output_box_bytes;
    // A last box that would reach past the tile overlaps the one before it instead.
    const int first = min(box * columns, tile_columns - columns);
    const int left = corner.left + first;
    // With an odd number of boxes, the first follows the last in the same outbox.
    if (lane == 0) box == 0 && boxes % 2 == 1 ? wait_for_stores<0>() : wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < columns / 16; ++i) {
      store_matrices(outbox + swizzled_offset(lane % 16, 2 * i + lane / 16), &pairs[first / 4 + i * 4]);
    }
    if (columns == output_box_columns && task.n % 8 == 0) {
      publish_shared_writes();
      __syncwarp();
      if (lane == 0) store_box(map, corner.top, left, outbox);
      return;
    }
    // Where TMA cannot, the warp writes the rows itself.
    __syncwarp();
    const int rows = min(wgmma_output_box_rows, task.m - corner.top);
#pragma unroll 1
    for (int column = lane; column < min(columns, task.n - left); column += 32) {
      uint16_t* to = task.c + int64_t{corner.top} * task.n + left + column;
#pragma unroll 1
      for (int row = 0; row < rows; row += 4) {
        uint16_t elements[4];
#pragma unroll
        for (int i = 0; i < 4; ++i)
          elements[i] = read_element(outbox + swizzled_offset(row + i, column / 8) + column % 8 * 2);
#pragma unroll
        for (int i = 0; i < 4; ++i, to += task.n) {
          if (row + i < rows) *to = elements[i];
        }
      }
    }
    __syncwarp();
  }

  __device__ void send_all(const CUtensorMap& map, const Task& task) {
#pragma unroll
    for (int box = 0; box < boxes; ++box) send(box, map, task);
    unsent = false;
  }
};

template <class T>
__device__ void consume(const CUtensorMap& c, const Task& task, Ring<T> ring, int warp) {
  const int lane = threadIdx.x % 32;
  const uint32_t own_rows = warp / 4 * 64 * k_tile_bytes;
  float sums[T::sums];
  FinishedRows<T::type, T::columns> finished{ring.shared + T::outboxes_at +
                                             warp * (T::output_boxes > 1 ? 2 : 1) * output_box_bytes};

  // Each producer of the cluster writes to this block's stage, so each is told.
  const auto release = [&](uint32_t empty) {
    if (lane < task.cluster.blocks()) arrive_in_block(empty, lane);
  };
  // Starts one K tile, and waits only for the K tile before.
  uint32_t in_use = 0;
  const auto multiply_k_tile = [&](auto& into, bool first) {
    wait_for_phase(ring.full(), ring.parity);
    start_k_tile<T::type>(into, ring.a() + own_rows, ring.b(), !first);
    if (!first) {
      wait_for_multiplies<1>();
      release(in_use);
    }
    in_use = ring.empty();
    ring.advance();
  };
  // The last tile leaves during the first K tiles of this one. `meanwhile` runs after that.
  const auto multiply_tile = [&](auto& into, int k_tiles, const auto& meanwhile) {
#pragma unroll
    for (int k_tile = 0; k_tile < T::output_boxes; ++k_tile) {
      if (k_tile == 0 || k_tile < k_tiles) multiply_k_tile(into, k_tile == 0);
      if (finished.unsent) finished.send(k_tile, c, task);
    }
    meanwhile();
#pragma unroll 1
    for (int k_tile = T::output_boxes; k_tile < k_tiles; ++k_tile) {
      // Near a tile's end the second warpgroup drops a K tile behind, so that each has work on the tensor cores while
      // the other rounds its sums. With more K tiles than stages, the first cannot get a whole tile ahead.
      const bool staggers = T::consumer_warps > 4 && k_tiles > ring.stages && k_tiles - 2 >= T::output_boxes;
      if (staggers && warp >= 4 && k_tile == k_tiles - 2) wait_for_other_warpgroup();
      multiply_k_tile(into, false);
      if (staggers && warp < 4 && k_tile == k_tiles - 1) signal_other_warpgroup();
    }
    wait_for_multiplies<0>();
    release(in_use);
    hold_until_here(into);
  };
  // The tensor cores keep only some 14 bits of a sum in fp8, so each K tile's are added up apart and moved to fp32.
  // Meanwhile the other warpgroup has the tensor cores. Registers have room for half of the widest tile at a time.
  const auto multiply_and_promote_k_tile = [&] {
    constexpr int count = T::sums > 96 ? T::sums / 2 : T::sums;
    wait_for_phase(ring.full(), ring.parity);
#pragma unroll
    for (int start = 0; start < T::sums; start += count) {
      float short_sums[count];
      start_k_tile<T::type>(short_sums, ring.a() + own_rows, ring.b() + 2 * start * k_tile_bytes, false);
      wait_for_multiplies<0>();
      hold_until_here(short_sums);
      if (start + count == T::sums) release(ring.empty());
#pragma unroll
      for (int i = 0; i < count; ++i) sums[start + i] += short_sums[i];
      hold_until_here(sums);
    }
    ring.advance();
  };

  for (int work_tile = task.first_work_tile(); work_tile < task.schedule.work_tiles();
       work_tile += task.work_tile_stride()) {
    const int k_tiles = k_tiles_of(task.schedule, work_tile).count;
    const auto find_corner = [&] {
      finished.corner = block_corner<T>(task, work_tile);
      finished.corner.top += warp * wgmma_output_box_rows;
    };
    if constexpr (T::type == Dtype::fp8) {
      find_corner();
#pragma unroll
      for (float& sum : sums) sum = 0;
#pragma unroll 1
      for (int k_tile = 0; k_tile < k_tiles; ++k_tile) multiply_and_promote_k_tile();
    } else {
      multiply_tile(sums, k_tiles, find_corner);
    }

    finished.unsent = work_tile < task.schedule.whole_tiles;
    if (!finished.unsent) {
      const int row = task.row_in_cluster() * T::rows + warp * wgmma_output_box_rows;
      const int pitch = task.schedule.columns;
      store_partial_rows(sums,
                         partial_of(task.schedule, work_tile) + row * pitch + task.column_in_cluster() * T::columns,
                         pitch, task.m - finished.corner.top);
    }
    finished.round(sums);
    // In fp8 the short sums need those registers.
    if (T::type == Dtype::fp8 && finished.unsent) finished.send_all(c, task);
  }
  if constexpr (T::can_narrow) {
    if (task.has_narrow_tile()) {
      float narrow_sums[wgmma_narrow_columns / 2];
      FinishedRows<T::type, wgmma_narrow_columns> narrow{finished.outboxes};
      multiply_tile(narrow_sums, task.schedule.k_tiles, [&] {
        finished.unsent = false;
        narrow.corner = narrow_corner<T>(task);
        narrow.corner.top += warp * wgmma_output_box_rows;
      });
      narrow.round(narrow_sums);
      narrow.send_all(c, task);
    }
  }
  if (T::type != Dtype::fp8 && finished.unsent) finished.send_all(c, task);
  if (lane == 0) wait_for_stores<0>();
}

// Requires no more clusters than there are work tiles.
template <class T>
__global__ void __launch_bounds__(T::threads, 1)
    wgmma_kernel(const __grid_constant__ TensorMaps maps, const __grid_constant__ Task task) {
  extern __shared__ __align__(1024) uint8_t wgmma_memory[];
  const Ring<T> ring{shared_address(wgmma_memory), task.stages};
  // The shuffle shows the compiler that a warp's threads agree, so that descriptors stay in uniform registers.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);

  if (threadIdx.x < task.stages) {
    const Ring<T> own{ring.shared, ring.stages, static_cast<int>(threadIdx.x)};
    init_barrier(own.full(), 1);
    init_barrier(own.empty(), task.cluster.blocks() * T::consumer_warps);
    publish_barriers();
  }
  if (warp == 1 && elect_one_lane()) {
    prefetch_map(maps.a);
    prefetch_map(maps.b);
    if (task.n % 8 == 0) prefetch_map(maps.c);
    if (T::can_narrow && task.has_narrow_tile()) prefetch_map(maps.narrow_b);
  }
  __syncthreads();
  if (task.cluster.blocks() > 1) sync_cluster();
  if (task.schedule.starts_next_early) let_next_kernel_start();

  constexpr bool short_of_registers = T::consumer_warps > 4;
  if (warp < producer_warps) {
    if constexpr (short_of_registers) shrink_registers<40>();
    if (warp == 0 && elect_one_lane()) produce(maps, task, ring);
  } else {
    if constexpr (short_of_registers) grow_registers<232>();
    consume(maps.c, task, ring, warp - producer_warps);
  }
}

template <class T>
Launch bind_wgmma(const TensorOperands& p, const TensorMaps& maps, Cluster cluster, const TileSchedule& schedule,
                  int64_t sm_count) {
  const int stages = std::min(most_stages, (wgmma_most_shared_bytes - T::stages_at) / T::stage_bytes);
  const Task task{schedule,
                  cluster,
                  stages,
                  wgmma_input_box_rows(T::rows, cluster.n, p.m),
                  wgmma_input_box_rows(T::columns, cluster.m, p.n),
                  static_cast<int>(p.m),
                  static_cast<int>(p.n),
                  static_cast<uint16_t*>(p.c)};
  int64_t clusters = std::clamp<int64_t>(sm_count / cluster.blocks(), 1, schedule.work_tiles());
  // The fewest clusters that need no further round: more would finish no sooner, and share less in L2.
  if (schedule.split_tiles() == 0)
    clusters = blocks_for(schedule.work_tiles(), blocks_for(schedule.work_tiles(), clusters));
  return bind_overlapping(
      wgmma_kernel<T>,
      {clusters * cluster.blocks(), T::threads, T::stages_at + stages * T::stage_bytes, cluster.blocks()}, maps, task);
}

}  // namespace

Launch matmul_wgmma(const TensorOperands& p, const TensorMaps& maps, int tile, Cluster cluster,
                    const TileSchedule& schedule, int64_t sm_count) {
  return bind_tile<wgmma_tiles.size()>(tile, [&](auto constant) {
    constexpr int index = decltype(constant)::value;
    const auto bind = p.type == Dtype::bf16   ? bind_wgmma<Tile<Dtype::bf16, index>>
                      : p.type == Dtype::fp16 ? bind_wgmma<Tile<Dtype::fp16, index>>
                                              : bind_wgmma<Tile<Dtype::fp8, index>>;
    return bind(p, maps, cluster, schedule, sm_count);
  });
}

}  // namespace cudaprobe::kernels
