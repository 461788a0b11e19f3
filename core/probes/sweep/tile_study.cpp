#include "probes/sweep/kernel_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "probes/matmul/cost_model.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tiled_product.hpp"
#include "tune/params.hpp"

namespace cudaprobe {
namespace {

using kernels::Dtype;

constexpr std::array studied_types{Dtype::fp32, Dtype::bf16, Dtype::fp16, Dtype::fp8};
constexpr const char* splits_param = "split_k";

std::string study_name(Dtype type) { return fmt::format("{}{}", tile_study_prefix, name_of(type)); }

Product studied_product(const std::string& name, const Shape& size) {
  return {size.at(0), size.at(1), size.at(2), *std::ranges::find(studied_types, name, study_name)};
}

Dim3 tile_of(const Tiling& tiling, const Product& product, const DeviceInfo& device) {
  const TileFacts tile = tile_facts(tiling, product.type, device);
  return {tile.rows, tile.columns, 1};
}

// The candidates with this tile, those with the lowest estimates first.
std::vector<Tiling> tilings_with(const Dim3& tile, const Product& product, const DeviceInfo& device) {
  std::vector<Tiling> tilings = tuned_tilings(product, device);
  std::erase_if(tilings, [&](const Tiling& tiling) { return tile_of(tiling, product, device) != tile; });
  return rank_tilings(tilings, product, device);
}

// Every tile of the kernel, and those of wgmma_flex's many that `tuned` would time.
std::vector<Dim3> default_tiles(TiledKernel kernel, const std::vector<Tiling>& shortlist, const Product& product,
                                const DeviceInfo& device) {
  std::vector<Dim3> tiles(tile_count(kernel));
  for (size_t i = 0; i < tiles.size(); ++i) tiles[i] = tile_of({kernel, static_cast<int>(i)}, product, device);
  for (const Tiling& tiling : shortlist) {
    const Dim3 tile = tile_of(tiling, product, device);
    if (std::ranges::count(tiles, tile) == 0) tiles.push_back(tile);
  }
  return tiles;
}

Case plan_tile(const SweepSubject& subject, const Dim3& tile, int64_t splits, const DeviceInfo& device) {
  // A tile is not held to the limits on threads.
  Case planned = plan_block(subject, {1, 1, 1}, {}, device);
  Result& result = planned.result;
  result.params["block"] = Shape(tile.begin(), tile.end());
  if (splits > 1) result.params[splits_param] = splits;
  result.id = make_result(result.probe, result.name, result.params, result.unit).id;
  if (result.unit == units::teraflops)
    result.peak = matmul_peak(studied_product(result.name, subject.size).type, device);
  return planned;
}

}  // namespace

std::vector<KernelDescription> tile_study_descriptions() {
  std::vector<KernelDescription> descriptions;
  descriptions.reserve(studied_types.size());
  for (const Dtype type : studied_types) {
    descriptions.push_back({study_name(type), fmt::format("the tiles of matmul's tuned kernel, in {}", name_of(type))});
  }
  return descriptions;
}

void check_tile_study_options(const SweepOptions& options) {
  if (options.size) matmul_extents(*options.size);
}

std::vector<Case> plan_tile_study(const std::string& name, const SweepOptions& options, const DeviceInfo& device) {
  constexpr double widest_estimated_gap = 1.1;
  const Shape size = matmul_extents(options.size.value_or(Shape{2048}));
  const Product product = studied_product(name, size);
  const double bytes = MatmulProblem::bytes(product.m, product.n, product.k, product.type);
  const SweepSubject subject{
      name, size, {bytes, MatmulProblem::flops(product.m, product.n, product.k)}, bytes, options.warm_cache};
  const auto kernel = tuned_kernel(product, device);
  const std::vector<Tiling> shortlist = row_tilings("tuned", product, device);
  const std::vector<Dim3> known = default_tiles(kernel.value_or(TiledKernel::wgmma), shortlist, product, device);

  std::vector<Case> cases;
  const auto skip = [&](const Dim3& tile, const std::string& reason) {
    set_failure(cases.emplace_back(plan_tile(subject, tile, 1, device)).result, Status::skipped, reason);
  };
  const auto add = [&](const Dim3& tile, const Tiling& tiling) {
    std::string variant = describe_tiling(tiling, product, device);
    if (variant == describe_tiling(shortlist.front(), product, device)) variant += chosen_mark;
    cases.emplace_back(plan_tile(subject, tile, tiling.splits, device)).result.method.variant = variant;
  };
  for (const Dim3& tile : options.blocks.empty() ? known : options.blocks) {
    if (!kernel) {
      skip(tile, why_no_tuned_kernel(product, device).value());
      continue;
    }
    const std::vector<Tiling> tilings = tilings_with(tile, product, device);
    if (tilings.empty()) {
      std::vector<std::string> names(known.size());
      std::ranges::transform(known, names.begin(),
                             [](const Dim3& one) { return fmt::format("{}x{}", one[0], one[1]); });
      skip(tile, "for this size, the tiles worth trying are " + join_words(names));
      continue;
    }
    const Tiling& whole = *std::ranges::find(tilings, 1, &Tiling::splits);
    const auto split = std::ranges::find_if(tilings, [](const Tiling& tiling) { return tiling.splits > 1; });
    add(tile, whole);
    if (split != tilings.end() &&
        estimate_seconds(*split, product, device) < widest_estimated_gap * estimate_seconds(whole, product, device)) {
      add(tile, *split);
    }
  }
  return cases;
}

BoundKernel bind_tile_study(Gpu& gpu, const Result& planned) {
  const SweepParams params = sweep_params(planned);
  const Product product = studied_product(planned.name, params.size.value());
  const int64_t splits = find_param<int64_t>(planned.params, splits_param).value_or(1);
  const std::vector<Tiling> tilings = tilings_with(to_dim3(params.block.value()), product, gpu.device());
  const auto problem = MatmulProblem::shared(gpu, product.m, product.n, product.k, product.type);
  const auto tiled = std::make_shared<TiledProduct>(gpu.device(), problem->tensor_operands(),
                                                    *std::ranges::find(tilings, splits, &Tiling::splits));
  tiled->poison(gpu.stream());
  return {tiled, tiled->launch(), OutputBytes::of(problem->product()),
          [&gpu, problem] { return problem->verify(gpu); }};
}

}  // namespace cudaprobe
