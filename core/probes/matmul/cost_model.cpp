#include "probes/matmul/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace cudaprobe {

const MatmulCosts hopper_costs{.ffma = {.per_stage_byte = 0.0253,
                                        .k_tile_latency = 477,
                                        .per_tile = 77.4,
                                        .per_output = 0.108,
                                        .launch = 3540,
                                        .split = 3730,
                                        .per_partial = 0.165},
                               .wgmma = {.per_stage_byte = 0.0111,
                                         .k_tile_latency = 230,
                                         .per_tile = 160,
                                         .per_output = 0.108,
                                         .launch = 4220,
                                         .split = 2480,
                                         .per_partial = 0.266},
                               .wgmma_flex = {.per_stage_byte = 0.012,
                                              .k_tile_latency = 168,
                                              .per_tile = 170,
                                              .per_output = 0.145,
                                              .launch = 3570,
                                              .split = 308,
                                              .per_partial = 0.112},
                               .per_l2_byte = 0.0123,
                               .off_line_factor = 1.71,
                               .off_sector_factor = 2.4,
                               .idle_gain = 0.33,
                               .crowding = 0.222,
                               .cluster = 216};

namespace {

constexpr double cycles_per_second = 1.75e9;

double real(int64_t count) { return static_cast<double>(count); }

// Of an SM, in a cycle.
double multiply_adds(TiledKernel kernel, kernels::Dtype type) {
  if (kernel == TiledKernel::ffma) return 128;
  // On Hopper, mma reaches about 60% of wgmma's rate.
  return kernel == TiledKernel::mma ? 1200 : 4096 / real(element_bytes(type));
}

// Things that overlap take a little longer than the slowest of them.
double overlapped(std::initializer_list<double> times) {
  double fourth_powers = 0;
  for (const double time : times) fourth_powers += time * time * time * time;
  return std::sqrt(std::sqrt(fourth_powers));
}

double misalignment_factor(const Product& product, const MatmulCosts& costs) {
  const int64_t pitch = padded_pitch_bytes(product).value_or(product.k % 128 * element_bytes(product.type));
  if (product.type == kernels::Dtype::fp32 || pitch % 128 == 0) return 1;
  return pitch % 32 == 0 ? costs.off_line_factor : costs.off_sector_factor;
}

}  // namespace

double estimate_seconds(const Tiling& tiling, const Product& product, const DeviceInfo& device,
                        const MatmulCosts& costs) {
  const bool ffma = tiling.kernel == TiledKernel::ffma;
  const bool flex = tiling.kernel == TiledKernel::wgmma_flex;
  const KernelCosts& own = ffma ? costs.ffma : flex ? costs.wgmma_flex : costs.wgmma;
  const TileFacts tile = tile_facts(tiling, product.type, device);
  const Waves waves = count_waves(tiling, product, device);
  const double rows = real(std::min(tile.rows, tiling.transposed ? product.n : product.m));
  const double columns = real(std::min(tile.columns, tiling.transposed ? product.m : product.n));

  // For one K tile.
  const double row_bytes = real(tile.depth * element_bytes(product.type));
  const double multiplying = real(tile.rows * tile.columns * tile.depth) / multiply_adds(tiling.kernel, product.type);
  const double staging = own.per_stage_byte * real(tile.rows + tile.columns) * row_bytes;
  const double fetching = costs.per_l2_byte * misalignment_factor(product, costs) * row_bytes *
                          (rows / tiling.cluster.n + columns / tiling.cluster.m);

  // The cycles that the busiest SM takes over its share of these work tiles.
  const auto busiest_sm = [&](double work_tiles, int64_t k_tiles) {
    if (work_tiles == 0) return 0.0;
    double rounds = std::ceil(work_tiles / real(waves.width));
    const double busy_share = work_tiles * real(blocks_in_cluster(tiling)) / rounds / real(device.sm_count.value());
    const double resident = std::min(rounds, real(tile.blocks_per_sm));
    const double warps = resident * real(tile.threads) / 32;
    // ffma's reads of shared memory take turns with its arithmetic, where the tensor cores' run beside it. Of an SM's
    // four schedulers, the one with the most warps decides.
    const double computing = ffma ? (multiplying + staging) * std::ceil(warps / 4) * 4 / warps
                                  : overlapped({multiplying * (1 - costs.idle_gain * (1 - busy_share)), staging});
    const double k_tile = overlapped({computing, fetching * busy_share, own.k_tile_latency / resident});
    // After the first wave, a block goes to whichever slot falls free.
    if (work_tiles > real(waves.slots) || waves.tiles() > waves.slots)
      rounds += costs.crowding * (std::ceil(work_tiles / real(waves.slots)) * real(tile.blocks_per_sm) - rounds);
    return rounds * (real(k_tiles) * k_tile + own.per_tile + own.per_output * rows * columns);
  };

  double cycles = own.launch + (tiling.cluster.blocks() > 1 ? costs.cluster : 0);
  const int64_t part_k_tiles = divide_up(waves.k_tiles, tiling.splits);
  if (flex) {
    cycles += busiest_sm(real(waves.tiles()), part_k_tiles);
    if (tiling.splits > 1) cycles += own.split + own.per_partial * rows * columns;
    return cycles / cycles_per_second;
  }
  const int64_t left_over = tiling.splits > 1 || tiling.narrows ? waves.left_over() : 0;
  cycles += busiest_sm(real(waves.tiles() - left_over), waves.k_tiles);
  if (tiling.narrows) {
    cycles += busiest_sm(real(count_narrow_tiles(tiling, product, device).value()), waves.k_tiles) *
              kernels::wgmma_narrow_columns / real(tile.columns);
  } else if (tiling.splits > 1) {
    const double parts = real(left_over * tiling.splits);
    cycles +=
        busiest_sm(parts, part_k_tiles) + own.split + own.per_partial * parts * rows * columns / real(waves.width);
  }
  return cycles / cycles_per_second;
}

std::vector<Tiling> rank_tilings(const std::vector<Tiling>& candidates, const Product& product,
                                 const DeviceInfo& device) {
  std::multimap<double, Tiling> by_estimate;
  for (const Tiling& tiling : candidates) by_estimate.emplace(estimate_seconds(tiling, product, device), tiling);
  std::vector<Tiling> ranked;
  ranked.reserve(candidates.size());
  for (const auto& [seconds, tiling] : by_estimate) ranked.push_back(tiling);
  return ranked;
}

std::vector<Tiling> row_tilings(const std::string& name, const Product& product, const DeviceInfo& device) {
  constexpr size_t most_tilings = 15;
  // The model's errors differ most between tiles, so no one tile may fill the list.
  constexpr int most_of_one_tile = 3;
  // Only close rivals are timed, and of a long product only a few.
  constexpr double close_ratio = 1.08;
  constexpr double close_seconds = 10e-6;
  constexpr double most_seconds = 5e-3;

  if (name != "mma" && name != "tuned") return {};
  const std::vector<Tiling> ranked = rank_tilings(
      name == "mma" ? candidate_tilings(TiledKernel::mma, product, device) : tuned_tilings(product, device), product,
      device);
  std::vector<Tiling> shortlist;
  for (const Tiling& tiling : ranked) {
    const double best = estimate_seconds(ranked.front(), product, device);
    const bool is_full = shortlist.size() == most_tilings ||
                         (!shortlist.empty() && best * real(std::ssize(shortlist) + 1) > most_seconds);
    if (is_full || estimate_seconds(tiling, product, device) > best * close_ratio + close_seconds) break;
    const auto has_same_tile = [&](const Tiling& other) {
      return other.kernel == tiling.kernel && other.tile == tiling.tile && other.transposed == tiling.transposed;
    };
    if (std::ranges::count_if(shortlist, has_same_tile) < most_of_one_tile) shortlist.push_back(tiling);
  }
  // The model favours wgmma_flex, since the timings behind it are too short to reach the power limit.
  const auto rival = std::ranges::find(ranked, TiledKernel::wgmma, &Tiling::kernel);
  if (rival != ranked.end() && std::ranges::count(shortlist, TiledKernel::wgmma, &Tiling::kernel) == 0)
    shortlist.push_back(*rival);
  return shortlist;
}

}  // namespace cudaprobe
