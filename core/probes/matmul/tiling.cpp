#include "probes/matmul/tiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/matmul/fp32.hpp"

namespace cudaprobe {
namespace {

using kernels::Cluster;
using kernels::Dtype;

// In clusters. With large tiles, a wave is then about square.
int raster_group_height(const Tiling& tiling, const TileFacts& tile) {
  return (tile.rows > 128 ? 8 : 16) / tiling.cluster.m;
}

// Those that fill half a wave, one or a few with the parts of the tiles that are left over, and halves and thirds.
std::set<int64_t> candidate_splits(const Waves& waves) {
  std::set<int64_t> splits{1};
  const int64_t tiles = waves.left_over();
  if (tiles == 0) return splits;
  const int64_t width = waves.width;
  const int64_t slots = waves.slots;
  for (const int64_t work_tiles : {2 * tiles, 3 * tiles, width / 2, width, 2 * width, slots, 2 * slots, 3 * slots}) {
    // No part may be empty.
    if (work_tiles >= tiles) splits.insert(divide_up(waves.k_tiles, divide_up(waves.k_tiles, work_tiles / tiles)));
  }
  return splits;
}

// An early start saves about a microsecond, but then the next product's blocks take SMs in whatever order those fall
// free. Several would crowd onto one SM if they fitted. And small tiles over a long K, which are limited by L2, measure
// up to a quarter slower when their neighbours are scattered.
bool starts_next_early(const Tiling& tiling, const TileFacts& tile, const Waves& waves) {
  const bool small_tiles = tile.rows * tile.columns <= int64_t{128} * 128;
  const bool long_k = waves.k_tiles > 32 * tiling.splits;
  const bool has_neighbours = waves.tiles_m > 1 && waves.tiles_n > 1;
  return tiling.kernel == TiledKernel::wgmma && !(small_tiles && long_k && has_neighbours);
}

const std::vector<kernels::TensorTile>& flex_tiles() {
  static const auto tiles = [] {
    std::vector<kernels::TensorTile> all;
    for (int columns = kernels::flex_least_columns; columns <= kernels::flex_most_columns;
         columns += kernels::flex_column_step) {
      for (int rows = 64; rows <= kernels::flex_most_rows(columns); rows += 64) all.push_back({rows, columns});
    }
    return all;
  }();
  return tiles;
}

// Neither its cluster nor its tile could be smaller, and still cover C with as many blocks.
bool fits_closely(const Tiling& tiling, const Product& product, const Waves& waves) {
  const auto [m, n] = tiling.transposed ? std::pair(product.n, product.m) : std::pair(product.m, product.n);
  const auto [rows, columns] = flex_tiles()[tiling.tile];
  const int narrower = columns > kernels::flex_least_columns ? columns - kernels::flex_column_step : 0;
  return divide_up(m, rows) >= tiling.cluster.m && divide_up(n, columns) >= tiling.cluster.n &&
         waves.tiles_m * tiling.cluster.m * (rows - 64) < m && waves.tiles_n * tiling.cluster.n * narrower < n;
}

std::vector<Tiling> flex_tilings(const Product& product, const DeviceInfo& device) {
  constexpr std::array<Cluster, 10> clusters{
      {{1, 1}, {2, 1}, {1, 2}, {3, 1}, {1, 3}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}}};
  // Over many waves, the last one matters less than wgmma's storing of one tile during the next.
  constexpr int64_t most_waves = 8;
  const Waves largest_tiles = count_waves({TiledKernel::wgmma}, product, device);
  if (!is_16_bit(product.type) || product.n % 8 != 0 || largest_tiles.tiles() > most_waves * largest_tiles.width)
    return {};
  std::vector<Tiling> tilings;
  const auto add_with_splits = [&](Tiling tiling) {
    const Waves waves = count_waves(tiling, product, device);
    if (!fits_closely(tiling, product, waves)) return;
    const bool can_split = kernels::flex_can_split(flex_tiles()[tiling.tile], tiling.transposed);
    // K is split only to fill one wave, and no part may be empty.
    const int64_t most_splits = can_split ? std::max<int64_t>(1, waves.width / waves.tiles()) : 1;
    for (; tiling.splits <= most_splits && blocks_in_cluster(tiling) <= kernels::flex_largest_cluster;
         ++tiling.splits) {
      if (divide_up(waves.k_tiles, divide_up(waves.k_tiles, tiling.splits)) == tiling.splits) tilings.push_back(tiling);
    }
  };
  for (const bool transposed : {false, true}) {
    for (int tile = 0; tile < std::ssize(flex_tiles()); ++tile) {
      for (const Cluster cluster : clusters) {
        if (cluster.blocks() <= device.sm_count.value())
          add_with_splits(
              {.kernel = TiledKernel::wgmma_flex, .tile = tile, .cluster = cluster, .transposed = transposed});
      }
    }
  }
  return tilings;
}

}  // namespace

int64_t blocks_in_cluster(const Tiling& tiling) {
  return tiling.cluster.blocks() * (tiling.kernel == TiledKernel::wgmma_flex ? tiling.splits : 1);
}

size_t tile_count(TiledKernel kernel) {
  if (kernel == TiledKernel::wgmma_flex) return flex_tiles().size();
  if (kernel == TiledKernel::ffma) return kernels::fp32_tiles.size();
  return kernel == TiledKernel::mma ? kernels::mma_tiles.size() : kernels::wgmma_tiles.size();
}

std::optional<TiledKernel> tuned_kernel(const Product& product, const DeviceInfo& device) {
  const int version = sm_version(device).value_or(0);
  if (product.type == Dtype::fp32) return TiledKernel::ffma;
  const bool suits_wgmma = version == 90 && std::max({product.m, product.n, product.k}) <= kernels::wgmma_longest_side;
  if (suits_wgmma && (is_16_bit(product.type) || product.type == Dtype::fp8)) return TiledKernel::wgmma;
  if (version >= 80 && is_16_bit(product.type)) return TiledKernel::mma;
  return std::nullopt;
}

std::optional<std::string> why_no_tuned_kernel(const Product& product, const DeviceInfo& device) {
  if (tuned_kernel(product, device)) return std::nullopt;
  if (product.type == Dtype::fp8) return "our fp8 kernel needs compute capability 9.0, and no side over 2^30";
  return fmt::format("our {} kernels need compute capability 8.0", name_of(product.type));
}

TileFacts tile_facts(const Tiling& tiling, Dtype type, const DeviceInfo& device) {
  if (tiling.kernel == TiledKernel::ffma) {
    const kernels::Fp32Tile& tile = kernels::fp32_tiles.at(tiling.tile);
    return {tile.rows, tile.columns, tile.depth, tile.threads(), tile.blocks_per_sm};
  }
  const int64_t depth = kernels::k_tile_bytes / element_bytes(type);
  if (tiling.kernel == TiledKernel::wgmma_flex) {
    const auto [rows, columns] = flex_tiles().at(tiling.tile);
    return {rows, columns, depth, kernels::flex_threads({rows, columns}), 1};
  }
  if (tiling.kernel == TiledKernel::wgmma) {
    const auto [rows, columns] = kernels::wgmma_tiles.at(tiling.tile);
    return {rows, columns, depth, kernels::wgmma_threads(rows), 1};
  }
  const auto [rows, columns] = kernels::mma_tiles.at(tiling.tile);
  const int64_t shared_bytes = int64_t{kernels::mma_stages} * (rows + columns) * kernels::k_tile_bytes;
  return {rows, columns, depth, kernels::mma_threads,
          std::max<int64_t>(1, device.shared_per_sm_bytes.value() / shared_bytes)};
}

Waves count_waves(const Tiling& tiling, const Product& product, const DeviceInfo& device) {
  const TileFacts tile = tile_facts(tiling, product.type, device);
  // A cluster's blocks lie in one GPC, so on an H100 large clusters reach only 120 of the 132 SMs.
  const int64_t blocks = blocks_in_cluster(tiling);
  const int64_t sms = blocks > 2 ? device.sm_count.value() * 10 / 11 : device.sm_count.value();
  const int64_t width = std::max<int64_t>(1, sms / blocks);
  const auto [m, n] = tiling.transposed ? std::pair(product.n, product.m) : std::pair(product.m, product.n);
  return {divide_up(m, tile.rows * tiling.cluster.m), divide_up(n, tile.columns * tiling.cluster.n),
          divide_up(product.k, tile.depth), width, width * tile.blocks_per_sm};
}

std::optional<int64_t> count_narrow_tiles(const Tiling& tiling, const Product& product, const DeviceInfo& device) {
  if (tiling.kernel != TiledKernel::wgmma || !kernels::wgmma_can_narrow(product.type, tiling.tile)) return std::nullopt;
  const Waves waves = count_waves(tiling, product, device);
  const int64_t height =
      (waves.tiles_m - 1) % raster_group_height(tiling, tile_facts(tiling, product.type, device)) + 1;
  const int64_t left_over = waves.left_over();
  const bool in_last_group = left_over > 0 && left_over < waves.tiles() && left_over <= height * waves.tiles_n;
  if (tiling.cluster.n > 1 || !in_last_group) return std::nullopt;
  const auto narrow_tiles_for = [&](int64_t tiles) {
    return divide_up(std::min(product.n, tiles * tile_facts(tiling, product.type, device).columns),
                     kernels::wgmma_narrow_columns);
  };
  // The lowest rows of the raster group have one more tile left than the others.
  const int64_t longer_rows = left_over % height;
  int64_t count = narrow_tiles_for(left_over / height) * height;
  if (longer_rows > 0) count = std::max(count, (narrow_tiles_for(left_over / height + 1) - 1) * height + longer_rows);
  return count <= waves.width ? std::optional(count) : std::nullopt;
}

std::vector<Tiling> candidate_tilings(TiledKernel kernel, const Product& product, const DeviceInfo& device) {
  if (kernel == TiledKernel::wgmma_flex) return flex_tilings(product, device);
  std::vector<Tiling> tilings;
  const auto tiles = static_cast<int>(tile_count(kernel));
  for (int tile = 0; tile < tiles; ++tile) {
    const Waves alone = count_waves({kernel, tile}, product, device);
    std::vector<Cluster> clusters(1);
    if (kernel == TiledKernel::wgmma && alone.tiles_m > 1) clusters.push_back({.m = 2});
    if (kernel == TiledKernel::wgmma && alone.tiles_n > 1) clusters.push_back({.n = 2});
    for (const Cluster cluster : clusters) {
      for (const int64_t splits : candidate_splits(count_waves({kernel, tile, cluster}, product, device))) {
        tilings.push_back({kernel, tile, cluster, splits});
      }
      const Tiling narrowing{.kernel = kernel, .tile = tile, .cluster = cluster, .narrows = true};
      if (count_narrow_tiles(narrowing, product, device)) tilings.push_back(narrowing);
    }
  }
  return tilings;
}

std::vector<Tiling> tuned_tilings(const Product& product, const DeviceInfo& device) {
  const auto kernel = tuned_kernel(product, device);
  if (!kernel) return {};
  std::vector<Tiling> tilings = candidate_tilings(*kernel, product, device);
  if (kernel == TiledKernel::wgmma)
    std::ranges::copy(candidate_tilings(TiledKernel::wgmma_flex, product, device), std::back_inserter(tilings));
  return tilings;
}

kernels::TileSchedule make_schedule(const Tiling& tiling, const Product& product, const DeviceInfo& device) {
  const TileFacts tile = tile_facts(tiling, product.type, device);
  const Waves waves = count_waves(tiling, product, device);
  const int raster_group = raster_group_height(tiling, tile);
  const int64_t k_tiles_per_split = divide_up(waves.k_tiles, tiling.splits);
  const auto to_int = [](int64_t count) { return static_cast<int>(count); };
  return {.rows = to_int(tile.rows * tiling.cluster.m),
          .columns = to_int(tile.columns * tiling.cluster.n),
          .tiles_m = to_int(waves.tiles_m),
          .tiles_n = to_int(waves.tiles_n),
          .k_tiles = to_int(waves.k_tiles),
          .whole_tiles = to_int(waves.tiles() - (tiling.splits > 1 || tiling.narrows ? waves.left_over() : 0)),
          .splits = to_int(divide_up(waves.k_tiles, k_tiles_per_split)),
          .k_tiles_per_split = to_int(k_tiles_per_split),
          .raster_group = raster_group,
          .starts_next_early = starts_next_early(tiling, tile, waves),
          // Narrow tiles need the last raster group to end on the left.
          .backward_parity = tiling.narrows ? to_int((waves.tiles_m - 1) / raster_group % 2) : 1,
          .narrow_tiles = tiling.narrows ? to_int(count_narrow_tiles(tiling, product, device).value()) : 0};
}

std::optional<int64_t> padded_pitch_bytes(const Product& product) {
  const int64_t row_bytes = volume(std::array{product.k, element_bytes(product.type)});
  if (product.type == Dtype::fp32 || row_bytes % 16 == 0) return std::nullopt;
  // Long rows start on a cache line, so that a K tile of one lies in a single line.
  const int64_t alignment = row_bytes < 1024 ? 16 : kernels::k_tile_bytes;
  return volume(std::array{divide_up(row_bytes, alignment), alignment});
}

std::string describe_tiling(const Tiling& tiling, const Product& product, const DeviceInfo& device) {
  const TileFacts tile = tile_facts(tiling, product.type, device);
  std::string text = fmt::format("{} {}x{}", name_of(tiling.kernel), tile.rows, tile.columns);
  if (tiling.transposed) text += ", transposed";
  if (tiling.cluster.blocks() > 1) text += fmt::format(", cluster {}x{}", tiling.cluster.m, tiling.cluster.n);
  if (tiling.splits > 1) text += fmt::format(", split-K {}", tiling.splits);
  if (tiling.narrows) text += fmt::format(", last wave {}x{}", tile.rows, kernels::wgmma_narrow_columns);
  if (padded_pitch_bytes(product)) text += ", padded";
  return text;
}

}  // namespace cudaprobe
