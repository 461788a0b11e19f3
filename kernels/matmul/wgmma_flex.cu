// The bf16 and fp16 kernel for Hopper whose tile is chosen to fit the product.
//
// When C has only a few waves of tiles, what counts is that every SM has an equal share and that little is read from
// L2. So tiles come in many sizes, and a cluster can share A, share B and split K. Unlike wgmma.cu, it stores a tile
// before it starts the next.
#include "kernels/matmul/flex_output.cuh"
#include "kernels/matmul/wgmma_instructions.cuh"

namespace cudaprobe::kernels {
namespace {

using namespace flex;

// One thread fetches the tile's rows of A, and one those of B. The blocks that need the same rows take turns to fetch
// a K tile for all.
template <int columns>
__device__ void produce(const CUtensorMap& map, bool of_a, const Task& task, uint32_t shared, TileWalk<columns> walk) {
  constexpr int depth = k_tile_bytes / 2;
  const Place place = walk.place;
  const int sharers = of_a ? task.cluster.n : task.cluster.m;
  const uint16_t sharer_mask = of_a ? task.a_sharer_mask << task.rank_of(place.row, 0, place.split)
                                    : ((1 << sharers) - 1) << task.rank_of(0, place.column, place.split);
  const uint32_t first_stage = shared + stages_at + (of_a ? 0 : task.rows * k_tile_bytes);
  const int bytes = of_a ? task.a_bytes : task.b_bytes;
  const int first_column = walk.first_k_tile(task) * depth;
  const int end_column = first_column + walk.k_tiles(task) * depth;
  int turns_until_own = of_a ? place.column : place.row;
  int stage = 0;
  int lap = 0;

  // The consumers wait for what this thread fetches, so they touch no memory sooner either.
  wait_for_previous_kernel();
#pragma unroll 1
  for (;; walk.advance(task)) {
    const int row = of_a ? walk.top : walk.left;
#pragma unroll 1
    for (int column = first_column; column < end_column; column += depth) {
      const uint32_t to = first_stage + stage * task.stage_bytes;
      const uint32_t full = full_barrier(shared, stage);
      if (lap > 0) wait_for_phase(empty_barrier(shared, stage), (lap - 1) & 1);
      arrive_expecting(full, bytes);
      if (sharers == 1) {
        load_box(to, map, row, column, full);
      } else if (turns_until_own-- == 0) {
        turns_until_own = sharers - 1;
        multicast_box(to, map, row, column, full, sharer_mask);
      }
      if (++stage == task.stages) {
        stage = 0;
        ++lap;
      }
    }
    if (walk.is_last()) return;
  }
}

// A consumer's place in the ring of stages.
struct Ring {
  int stage = 0;
  int parity = 0;
};

template <Dtype type, int columns, int bands>
__device__ void multiply_tile(float (&sums)[bands][columns / 2], const Task& task, uint32_t shared, int warp,
                              Ring& ring, const TileWalk<columns>& walk) {
  const int lane = threadIdx.x % 32;
  const uint32_t own_rows = warp / 4 * bands * band_rows * k_tile_bytes;
  const int k_tiles = walk.k_tiles(task);
  // Nothing waits for the stages of the last lap, and an arrival must not come after its block has ended.
  const int releases = min(walk.tiles_left, flex_most_stages + 1) * k_tiles - task.stages;
  // Every block that fills this block's stages is told when one is free.
  const auto release = [&](uint32_t empty) {
    if (lane < task.cluster.blocks()) arrive_in_block(empty, task.rank_of(lane, 0, walk.place.split));
  };
  uint32_t in_use = 0;
  // Starts one K tile, and waits only for the one before.
  const auto multiply_k_tile = [&](bool adds, bool releases_last) {
    const uint32_t a = shared + stages_at + ring.stage * task.stage_bytes;
    wait_for_phase(full_barrier(shared, ring.stage), ring.parity);
#pragma unroll
    for (int band = 0; band < bands; ++band)
      start_k_tile<type>(sums[band], a + own_rows + band * band_rows * k_tile_bytes, a + task.rows * k_tile_bytes,
                         adds);
    wait_for_multiplies<bands>();
    if (releases_last) release(in_use);
    in_use = empty_barrier(shared, ring.stage);
    if (++ring.stage == task.stages) {
      ring.stage = 0;
      ring.parity ^= 1;
    }
  };
  // With the first inside the loop, CUDA 12.0 would make each product wait for the one before.
  multiply_k_tile(false, false);
#pragma unroll 1
  for (int k_tile = 1; k_tile < k_tiles; ++k_tile) multiply_k_tile(true, k_tile <= releases);
  wait_for_multiplies<0>();
  if (k_tiles <= releases) release(in_use);
#pragma unroll
  for (auto& band : sums) hold_until_here(band);
}

template <int columns, int bands>
constexpr bool can_split = bands == 1 && flex_can_split({band_rows, columns}, false);

template <Dtype type, int columns, int bands>
__device__ void consume(const CUtensorMap& c, const Task& task, uint32_t shared, int warp, TileWalk<columns> walk) {
  const bool shares = task.cluster.blocks() > 1;
  const bool splits = can_split<columns, bands> && task.schedule.splits > 1;
  const PartialSums<columns> partials(task, walk.place, shared, warp);
  if (splits && warp == 0 && elect_one_lane()) partials.expect(task, walk.top);
  const uint32_t outboxes = shared + task.outboxes_at + warp / task.schedule.splits * task.outboxes * box_bytes;
  Ring ring;
#pragma unroll 1
  for (;; walk.advance(task)) {
    const bool is_last = walk.is_last();
    float sums[bands][columns / 2];
    multiply_tile<type>(sums, task, shared, warp, ring, walk);
    if (is_last) {
      let_next_kernel_start();
      // After this, nothing reads or fills the stages.
      sync_first_warps(task.consumer_warps);
      if (shares || splits) arrive_in_cluster();
      if (splits) wait_for_cluster();
    }
    const int top = walk.top + warp / 4 * bands * band_rows + warp % 4 * warp_rows;
    if (splits) {
      if (top < task.m && !partials.is_owner()) partials.send(sums[0], task);
      // No block ends before all have sent. This passes while the sums are under way.
      sync_cluster();
      if (top < task.m && partials.is_owner()) partials.add_to(sums[0]);
    }
    if (!splits || partials.is_owner()) {
#pragma unroll
      for (int band = 0; band < bands; ++band)
        store_rows<type>(sums[band], c, task, top + band * band_rows, walk.left, outboxes, warp);
    }
    if (is_last) break;
  }
  if (threadIdx.x % 32 == 0) wait_for_stores<0>();
  // A block must outlive what it has fetched for the others.
  if (shares && !splits) wait_for_cluster();
}

// The limit on threads decides how many registers each has.
template <int columns, int bands>
constexpr int most_threads = [] {
  int rows = flex_most_rows(columns);
  while (flex_bands({rows, columns}) > bands) rows -= band_rows;
  return flex_threads({rows, columns});
}();

// Warpgroups multiply the tile's bands, and two warps of one more fetch.
template <Dtype type, int columns, int bands>
__global__ void __launch_bounds__((most_threads<columns, bands>), 1)
    wgmma_flex_kernel(const __grid_constant__ TensorMaps maps, const __grid_constant__ Task task) {
  extern __shared__ __align__(1024) uint8_t flex_memory[];
  const uint32_t shared = shared_address(flex_memory);
  // The shuffle shows the compiler that a warp's threads agree, so that descriptors stay in uniform registers.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const bool fetches = warp / 2 == task.consumer_warps / 2;
  const bool fetches_a = warp == task.consumer_warps;
  const CUtensorMap& map = fetches_a ? maps.a : maps.b;

  if (fetches && elect_one_lane()) prefetch_map(map);
  if (columns >= box_columns && warp == 0 && elect_one_lane()) prefetch_map(maps.c);
  // A warp sets up one barrier at a time, so four share that work.
  if (warp < 4 && elect_one_lane()) {
#pragma unroll 1
    for (int stage = warp; stage < task.stages; stage += 4) {
      init_barrier(full_barrier(shared, stage), 2);
      init_barrier(empty_barrier(shared, stage), task.cluster.blocks() * task.consumer_warps);
    }
    if (warp == 3) init_barrier(partials_barrier(shared), 1);
    publish_barriers();
  }
  const TileWalk<columns> walk(task);
  __syncthreads();
  if (task.cluster.blocks() > 1) sync_cluster();

  if (warp < task.consumer_warps) {
    if constexpr (bands > 1) grow_registers<232>();
    consume<type, columns, bands>(maps.c, task, shared, warp, walk);
  } else {
    if constexpr (bands > 1) shrink_registers<40>();
    if (fetches && elect_one_lane()) produce(map, fetches_a, task, shared, walk);
    __syncwarp();
    // The consumers' barriers count these warps too.
    if (task.cluster.blocks() * task.schedule.splits > 1) sync_cluster();
    if (task.schedule.splits > 1) sync_cluster();
  }
}

using FlexKernel = void (*)(TensorMaps, Task);

template <int columns = flex_most_columns>
FlexKernel kernel_for(Dtype type, TensorTile tile) {
  if constexpr (columns > flex_least_columns) {
    if (tile.columns < columns) return kernel_for<columns - flex_column_step>(type, tile);
  }
  constexpr int most_bands = flex_bands({flex_most_rows(columns), columns});
  if (flex_bands(tile) > 1)
    return type == Dtype::bf16 ? wgmma_flex_kernel<Dtype::bf16, columns, most_bands>
                               : wgmma_flex_kernel<Dtype::fp16, columns, most_bands>;
  return type == Dtype::bf16 ? wgmma_flex_kernel<Dtype::bf16, columns, 1> : wgmma_flex_kernel<Dtype::fp16, columns, 1>;
}

// The blocks of a cluster lie in one GPC, so large clusters leave SMs over. How many differs between cards of a model.
cudaError_t count_resident_clusters(int& count, FlexKernel kernel, int threads, unsigned blocks) {
  // The limit is the kernel's, and so holds for its other launches too.
  const cudaError_t allowed =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, wgmma_most_shared_bytes);
  if (allowed != cudaSuccess) return allowed;
  cudaLaunchAttribute size{};
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), wgmma_most_shared_bytes, nullptr, &size, 1};
  return cudaOccupancyMaxActiveClusters(&count, kernel, &config);
}

}  // namespace

std::optional<Launch> matmul_wgmma_flex(const TensorOperands& p, const TensorMaps& maps, const FlexTiling& tiling,
                                        const TileSchedule& schedule) {
  const Cluster cluster = tiling.cluster;
  const int rows = schedule.rows / cluster.m;
  const int columns = schedule.columns / cluster.n;
  const auto m = static_cast<int>(tiling.transposed ? p.n : p.m);
  const auto n = static_cast<int>(tiling.transposed ? p.m : p.n);
  const int splits = schedule.splits;
  const int tiles = schedule.tiles_m * schedule.tiles_n;
  const FlexKernel kernel = kernel_for(p.type, {rows, columns});
  const int threads = flex_threads({rows, columns});
  const int consumer_warps = rows / warp_rows / flex_bands({rows, columns});

  const int blocks = cluster.blocks() * splits;
  int resident = 0;
  const cudaError_t counted = count_resident_clusters(resident, kernel, threads, blocks);
  if (counted != cudaSuccess)
    return Launch{reinterpret_cast<const void*>(kernel), {}, [=](cudaStream_t) { return counted; }};
  if (resident == 0) return std::nullopt;
  // The fewest clusters that need no further round. Those that split K have one tile each.
  const int rounds = splits > 1 ? 1 : blocks_for(tiles, resident);
  const int clusters = blocks_for(tiles, rounds);

  const int stage_bytes = (rows + columns) * k_tile_bytes;
  const int owned_warps = blocks_for(consumer_warps, splits);
  const int boxes = blocks_for(columns, box_columns);
  const int inbox_bytes = blocks_for(owned_warps * (splits - 1) * partial_bytes(columns), 1024) * 1024;
  // After a block's only tile, the stages make room for partial sums and the outboxes. Otherwise the stages come first,
  // as far as they hide the time of a fetch.
  const bool reuses_stages = rounds == 1;
  const int room = wgmma_most_shared_bytes - stages_at;
  const int needed_stages =
      std::min(std::clamp(schedule.k_tiles, 3, 6), (room - owned_warps * box_bytes) / stage_bytes);
  const int outboxes =
      reuses_stages ? boxes : std::min(boxes, (room - needed_stages * stage_bytes) / (owned_warps * box_bytes));
  const int stages = std::min({flex_most_stages, std::min(rounds, flex_most_stages) * schedule.k_tiles_per_split,
                               (room - (reuses_stages ? 0 : owned_warps * outboxes * box_bytes)) / stage_bytes});
  int a_sharer_mask = 0;
  for (int column = 0; column < cluster.n; ++column) a_sharer_mask |= 1 << column * cluster.m;
  Task task{.m = m,
            .n = n,
            .c = static_cast<uint16_t*>(p.c),
            .transposed = tiling.transposed,
            .cluster = cluster,
            .places = {},
            .schedule = schedule,
            .clusters = clusters,
            .rounds = rounds,
            .last_round_tiles = tiles - (rounds - 1) * clusters,
            .rows = rows,
            .consumer_warps = consumer_warps,
            .stages = stages,
            .stage_bytes = stage_bytes,
            .a_bytes = wgmma_input_box_rows(rows, 1, m) * k_tile_bytes,
            .b_bytes = wgmma_input_box_rows(columns, 1, n) * k_tile_bytes,
            .a_sharer_mask = a_sharer_mask,
            .outboxes_at = stages_at + (reuses_stages ? inbox_bytes : stages * stage_bytes),
            .outboxes = outboxes};
  for (int rank = 0; rank < blocks; ++rank)
    task.places[rank] = {int8_t(rank % cluster.m), int8_t(rank / cluster.m % cluster.n),
                         int8_t(rank / cluster.blocks())};
  return bind_overlapping(kernel, {int64_t{clusters} * blocks, threads, wgmma_most_shared_bytes, blocks}, maps, task);
}

}  // namespace cudaprobe::kernels
