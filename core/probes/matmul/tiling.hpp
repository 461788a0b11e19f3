// The ways in which our tiled kernels can cut up a product.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/matmul/schedule.hpp"
#include "kernels/matmul/tensor.hpp"
#include "model/device.hpp"

namespace cudaprobe {

struct Product {
  int64_t m;
  int64_t n;
  int64_t k;
  kernels::Dtype type;
};

// Our tiled kernels, each named after the instruction that multiplies.
enum class TiledKernel { ffma, mma, wgmma, wgmma_flex };
constexpr std::array<std::string_view, 4> enum_names(TiledKernel /*tag*/) {
  return {"ffma", "mma", "wgmma", "wgmma-flex"};
}

// The one that `tuned` runs, or nothing where none takes this type on this GPU. For wgmma, it also tries wgmma_flex.
std::optional<TiledKernel> tuned_kernel(const Product& product, const DeviceInfo& device);
std::optional<std::string> why_no_tuned_kernel(const Product& product, const DeviceInfo& device);

// What one block works on.
struct TileFacts {
  int64_t rows;
  int64_t columns;
  int64_t depth;  // of a K tile
  int64_t threads;
  int64_t blocks_per_sm;
};

struct Tiling {
  TiledKernel kernel;
  int tile = 0;  // an index into the kernel's tiles
  kernels::Cluster cluster;
  int64_t splits = 1;    // along K, of the tiles that are left over after the last full wave, or in wgmma_flex of all
  bool narrows = false;  // the tiles that are left over go into one wave of narrower ones instead
  bool transposed = false;  // only in wgmma_flex: a tile's rows lie along N

  bool operator==(const Tiling&) const = default;
};

int64_t blocks_in_cluster(const Tiling& tiling);
size_t tile_count(TiledKernel kernel);
TileFacts tile_facts(const Tiling& tiling, kernels::Dtype type, const DeviceInfo& device);

// A schedule in numbers that no size can overflow. Its tiles are those of a whole cluster.
struct Waves {
  int64_t tiles_m;
  int64_t tiles_n;
  int64_t k_tiles;
  int64_t width;  // SMs, or clusters
  int64_t slots;  // the tiles that can be in work at one time

  int64_t tiles() const { return volume(std::array{tiles_m, tiles_n}); }
  int64_t left_over() const { return tiles() % slots; }
};

Waves count_waves(const Tiling& tiling, const Product& product, const DeviceInfo& device);

// How many narrow tiles cover those that are left over. Nothing where one wave of them cannot.
std::optional<int64_t> count_narrow_tiles(const Tiling& tiling, const Product& product, const DeviceInfo& device);

// Every tile, with each cluster and last wave that could be the fastest.
std::vector<Tiling> candidate_tilings(TiledKernel kernel, const Product& product, const DeviceInfo& device);

// Those of every kernel that `tuned` may run.
std::vector<Tiling> tuned_tilings(const Product& product, const DeviceInfo& device);

// Without its partials. Requires a product that fits in memory.
kernels::TileSchedule make_schedule(const Tiling& tiling, const Product& product, const DeviceInfo& device);

// Tensor cores are fed by copies of 16 bytes, so rows that start elsewhere are first copied to this pitch.
std::optional<int64_t> padded_pitch_bytes(const Product& product);

// "wgmma 128x256, cluster 2x1, split-K 5, padded"
std::string describe_tiling(const Tiling& tiling, const Product& product, const DeviceInfo& device);

}  // namespace cudaprobe
