#include <algorithm>
#include <set>

#include "app/catalog.hpp"
#include "base/parse.hpp"
#include "kernels/matmul/reference.hpp"
#include "plans.hpp"
#include "probes/matmul/cost_model.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/matmul/pretiming.hpp"
#include "probes/sweep/builtin.hpp"
#include "probes/sweep/kernel_table.hpp"
#include "render/formats/formats.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"
#include "tune/study_advice.hpp"

namespace cudaprobe::test {
namespace {

// The recorded H100, edited to stand for another generation.
DeviceInfo with_capability(const char* capability) {
  static const DeviceInfo h100 = recorded_h100();
  DeviceInfo device = h100;
  device.compute_capability = capability;
  return device;
}

Result planned_matmul(const char* kernel, const char* dtype, const Shape& size, const char* capability = "9.0") {
  return plan_matmul({{size}, {dtype}, {kernel}}, with_capability(capability)).at(0).at(0).result;
}

std::string tuned_variant(const char* dtype, const Shape& size, const char* capability = "9.0") {
  return planned_matmul("tuned", dtype, size, capability).method.variant.value_or("none");
}

TEST(MatmulPlan, AlternatesTunedWithCublas) {
  const Plan plan = plan_matmul({{{1000, 777, 333}}, {"fp32"}, {"tuned", "naive", "cublas"}}, recorded_h100());
  EXPECT_THAT(ids_of(plan), ElementsAre("matmul/naive/dtype=fp32/k=333/m=1000/n=777",
                                        "matmul/tuned/dtype=fp32/k=333/m=1000/n=777 "
                                        "matmul/cublas/dtype=fp32/k=333/m=1000/n=777"));
  EXPECT_EQ(plan[0][0].result.work.flops, 2.0 * 1000 * 777 * 333);
}

TEST(MatmulPlan, HoldsEachRowToThePeakOfTheUnitsThatItUses) {
  const auto peak = [](const char* kernel, const char* dtype) {
    return planned_matmul(kernel, dtype, {64, 64, 64}).peak.value();
  };
  EXPECT_NEAR(peak("cublas", "fp32"), 66.9, 0.1);
  EXPECT_NEAR(peak("cublas", "tf32"), 494.7, 0.1);
  EXPECT_NEAR(peak("cublas", "fp8"), 1978.9, 0.1);
  EXPECT_NEAR(peak("cublas", "fp64"), 66.9, 0.1);
  EXPECT_NEAR(peak("mma", "bf16"), 989.4, 0.1);
  EXPECT_NEAR(peak("naive", "bf16"), 66.9, 0.1);
  EXPECT_EQ(planned_matmul("cublas", "fp8", {16, 16, 16}).work.bytes, 256 * (1 + 1 + 2));
}

TEST(MatmulPlan, SaysWhyARowCannotRun) {
  EXPECT_EQ(planned_matmul("tuned", "fp64", {64, 64, 64}).reason, "fp64 has only cublas");
  EXPECT_THAT(planned_matmul("tuned", "fp8", {64, 64, 64}, "8.9").reason.value(), HasSubstr("capability 9.0"));
  EXPECT_EQ(planned_matmul("cublas", "fp8", {64, 64, 64}, "8.6").reason, "fp8 needs compute capability 8.9");
  EXPECT_THAT(planned_matmul("cublas", "fp8", {64, 64, 40}).reason.value(), HasSubstr("multiple of 16"));
  EXPECT_EQ(planned_matmul("cublas", "tf32", {64, 64, 64}, "7.5").status, Status::skipped);
  EXPECT_EQ(planned_matmul("mma", "fp16", {64, 64, 64}, "7.5").status, Status::skipped);
}

TEST(MatmulPlan, LeavesOutWhatWasNotAskedForByName) {
  EXPECT_THAT(ids_of(plan_matmul({}, recorded_h100())), Not(Contains(HasSubstr("mma"))));
  EXPECT_THAT(ids_of(plan_matmul({.dtypes = {"fp64"}}, recorded_h100())),
              ElementsAre("matmul/cublas/dtype=fp64/k=4096/m=4096/n=4096"));
}

TEST(MatmulPlan, ChoosesTheBestKernelThatTheGpuAllows) {
  using ::testing::StartsWith;
  EXPECT_THAT(tuned_variant("bf16", {64, 63, 64}), AllOf(StartsWith("wgmma"), Not(HasSubstr("padded"))));
  EXPECT_THAT(tuned_variant("fp16", {64, 64, 60}), AllOf(StartsWith("wgmma"), HasSubstr("padded")));
  EXPECT_THAT(tuned_variant("fp8", {64, 64, 64}), StartsWith("wgmma"));
  EXPECT_THAT(tuned_variant("bf16", {int64_t{1} << 31, 1, 8}), StartsWith("mma"));
  EXPECT_THAT(tuned_variant("fp16", {64, 64, 64}, "8.0"), StartsWith("mma"));
  EXPECT_THAT(tuned_variant("fp16", {64, 64, 64}, "12.0"), StartsWith("mma"));
  EXPECT_THAT(tuned_variant("fp32", {64, 64, 61}, "7.5"), AllOf(StartsWith("ffma"), Not(HasSubstr("padded"))));
}

TEST(MatmulPlan, BeforeAmpereBenchAsksForFp16AndNoPlainKernelIsCalledTuned) {
  for (const char* capability : {"7.0", "7.5"}) {
    const CaseGroup tensor = plan_matmul_for_bench(with_capability(capability)).back();
    EXPECT_EQ(tensor.at(0).result.id, "matmul/tuned/dtype=fp16/k=4096/m=4096/n=4096");
    EXPECT_EQ(tensor.at(0).result.status, Status::skipped);
    EXPECT_EQ(tensor.at(0).result.reason, "our fp16 kernels need compute capability 8.0");
    EXPECT_EQ(tensor.at(1).result.id, "matmul/cublas/dtype=fp16/k=4096/m=4096/n=4096");
    EXPECT_EQ(tensor.at(1).result.status, Status::ok);
  }
  EXPECT_THAT(ids_of(plan_matmul_for_bench(with_capability("8.0"))).back(), HasSubstr("cublas/dtype=bf16"));
}

TEST(CostModel, FitsTheTilingToTheShape) {
  EXPECT_EQ(tuned_variant("bf16", {4096, 4096, 4096}), "wgmma 128x256, cluster 2x1");
  EXPECT_EQ(tuned_variant("fp32", {4096, 4096, 4096}), "ffma 128x128");
  // A small C with a long K, and a last wave of one tile.
  EXPECT_THAT(tuned_variant("bf16", {192, 192, 50000}), HasSubstr("split-K"));
  EXPECT_THAT(tuned_variant("fp32", {192, 192, 50000}), HasSubstr("split-K"));
  EXPECT_THAT(tuned_variant("fp32", {int64_t{128} * 7, int64_t{256} * 19, 8192}), HasSubstr("split-K"));
  EXPECT_THAT(tuned_variant("fp32", {8, 9000, 3000}), HasSubstr("16x128"));
  EXPECT_THAT(tuned_variant("fp32", {9000, 8, 3000}), HasSubstr("128x16"));
  // Sizes that no GPU holds still get a plan, to be refused with the bytes that they need.
  EXPECT_NE(tuned_variant("bf16", {INT64_MAX, INT64_MAX, INT64_MAX}), "none");
  EXPECT_NE(tuned_variant("fp32", {INT64_MAX, 1, INT64_MAX}), "none");
}

TEST(CostModel, NarrowsALastWaveThatWouldBeHalfEmpty) {
  EXPECT_EQ(tuned_variant("bf16", {8192, 8192, 8192}), "wgmma 128x256, cluster 2x1, last wave 128x144");
  EXPECT_THAT(tuned_variant("fp8", {8192, 8192, 8192}), Not(HasSubstr("last wave")));
}

TEST(CostModel, ShortlistsSeveralTilesWithItsOwnChoiceFirst) {
  const DeviceInfo device = with_capability("9.0");
  for (const kernels::Dtype type : {kernels::Dtype::fp32, kernels::Dtype::bf16}) {
    const Product product{1104, 384, 5168, type};
    const auto estimate = [&](const Tiling& tiling) { return estimate_seconds(tiling, product, device); };
    const std::vector<Tiling> shortlist = row_tilings("tuned", product, device);
    const std::vector<Tiling> all = tuned_tilings(product, device);
    EXPECT_EQ(estimate(shortlist.at(0)), estimate(std::ranges::min(all, {}, estimate)));
    EXPECT_LE(shortlist.size(), 16U);
    std::set<std::pair<int64_t, int64_t>> tiles;
    for (const Tiling& tiling : shortlist) {
      const TileFacts tile = tile_facts(tiling, type, device);
      tiles.emplace(tile.rows, tile.columns);
    }
    EXPECT_GE(tiles.size(), 3U);
  }
  EXPECT_THAT(row_tilings("cublas", {1104, 384, 5168, kernels::Dtype::bf16}, device), IsEmpty());
}

// Each rival adds to the time that `bench` and `doctor` take.
TEST(CostModel, ShortlistsFewRivalsForALongProduct) {
  const auto count = [](int64_t side, kernels::Dtype type) {
    return row_tilings("tuned", {side, side, side, type}, with_capability("9.0")).size();
  };
  EXPECT_EQ(count(4096, kernels::Dtype::fp32), 1U);
  EXPECT_THAT(count(8192, kernels::Dtype::bf16), AllOf(::testing::Gt(1U), ::testing::Le(4U)));
}

TEST(FlexTilings, FitTheHardwareAndLeaveNoPartEmpty) {
  const DeviceInfo device = with_capability("9.0");
  for (const auto& [m, n, k] : {Dim3{1, 8, 8}, Dim3{336, 6048, 2424}, Dim3{70, 136, 100000}, Dim3{4096, 4096, 64}}) {
    const Product product{m, n, k, kernels::Dtype::bf16};
    const std::vector<Tiling> tilings = candidate_tilings(TiledKernel::wgmma_flex, product, device);
    EXPECT_THAT(tilings, Not(IsEmpty()));
    for (const Tiling& tiling : tilings) {
      const kernels::TileSchedule s = make_schedule(tiling, product, device);
      ASSERT_GE(s.tiles_m * s.rows, tiling.transposed ? n : m);
      ASSERT_GE(s.tiles_n * s.columns, tiling.transposed ? m : n);
      ASSERT_EQ(s.splits, tiling.splits);
      ASSERT_LE(blocks_in_cluster(tiling), kernels::flex_largest_cluster);
      ASSERT_TRUE(s.splits == 1 || blocks_in_cluster(tiling) * s.tiles_m * s.tiles_n <= device.sm_count);
    }
  }
  // Rows of C that do not start on 16 bytes, and a type that it lacks.
  EXPECT_THAT(candidate_tilings(TiledKernel::wgmma_flex, {64, 63, 64, kernels::Dtype::bf16}, device), IsEmpty());
  EXPECT_THAT(candidate_tilings(TiledKernel::wgmma_flex, {64, 64, 64, kernels::Dtype::fp8}, device), IsEmpty());
}

TEST(TileSchedule, CountsTheNarrowTilesThatCoverWhatIsLeft) {
  const Tiling pairs{.kernel = TiledKernel::wgmma, .cluster = {.m = 2}, .narrows = true};
  const auto count = [&](int64_t tiles_m, int64_t tiles_n) {
    return count_narrow_tiles(pairs, {256 * tiles_m, 256 * tiles_n, 64, kernels::Dtype::bf16}, with_capability("9.0"));
  };
  // 34 are left, as six rows of 1024 columns and two of 1280.
  EXPECT_EQ(count(32, 32), 6 * 8 + 2 * 9);
  // One row of 256 columns.
  EXPECT_EQ(count(1, 67), 2);
  // Too many for a wave, none left, no full wave before them, and more than the last raster group holds.
  EXPECT_FALSE(count(16, 16));
  EXPECT_FALSE(count(6, 11));
  EXPECT_FALSE(count(2, 2));
  EXPECT_FALSE(count(25, 3));
}

TEST(TileSchedule, CoversTheProductAndLeavesNoPartEmpty) {
  DeviceInfo device = with_capability("9.0");
  for (const int64_t sm_count : {1, 7, 132}) {
    device.sm_count = sm_count;
    for (const auto& [m, n, k] : {Dim3{1, 1, 1}, Dim3{17, 4097, 4097}, Dim3{5000, 3001, 129}, Dim3{64, 64, 100000}}) {
      for (const TiledKernel kernel : {TiledKernel::ffma, TiledKernel::mma, TiledKernel::wgmma}) {
        const Product product{m, n, k, kernel == TiledKernel::ffma ? kernels::Dtype::fp32 : kernels::Dtype::bf16};
        for (const Tiling& tiling : candidate_tilings(kernel, product, device)) {
          const kernels::TileSchedule s = make_schedule(tiling, product, device);
          ASSERT_GE(s.tiles_m * s.rows, m);
          ASSERT_GE(s.tiles_n * s.columns, n);
          ASSERT_EQ(s.k_tiles, divide_up(k, tile_facts(tiling, product.type, device).depth));
          ASSERT_EQ(s.splits, tiling.splits);
          ASSERT_EQ(s.splits, divide_up(s.k_tiles, s.k_tiles_per_split));
          ASSERT_EQ(s.split_tiles() > 0, s.splits > 1);
        }
      }
    }
  }
}

TEST(MatmulReference, ComesInLaunchesOfBoundedLength) {
  constexpr int64_t patch = int64_t{kernels::reference_patch_rows} * kernels::reference_patch_columns;
  for (const auto& [m, n, k] : {Dim3{16384, 16384, 16384}, Dim3{8, 4, 10'000'001}, Dim3{200'000, 200'000, 3}}) {
    int64_t multiply_adds = 0;
    for (const kernels::ReferencePart& part : kernels::reference_parts(m, n, k)) {
      ASSERT_LE(part.patches * patch * part.steps, int64_t{1} << 33);
      ASSERT_LE(part.steps, 2048);
      multiply_adds += part.patches * patch * part.steps;
    }
    EXPECT_EQ(multiply_adds, m * n * k);
  }
}

// The times in these two are made up.
TEST(Trials, ChooseWhatIsFastestOnceTheClockHasFallen) {
  double elapsed = 0;
  std::array<int, 3> turns{};
  const size_t fastest = find_fastest(3, 0.12, [&](size_t rival) {
    const double seconds =
        (elapsed < 0.06 ? std::array{1.0, 1.03, 2.0} : std::array{1.14, 1.11, 2.2}).at(rival) * 0.002;
    ++turns.at(rival);
    elapsed += seconds;
    return seconds;
  });
  EXPECT_EQ(fastest, 1U);
  EXPECT_EQ(turns[2], 1);
}

TEST(Trials, TimeSlowRivalsOnceAndALoneOneNever) {
  int samples = 0;
  const auto time = [&](size_t rival) {
    ++samples;
    return rival == 5 ? 2.0 : 2.1;
  };
  EXPECT_EQ(find_fastest(1, 0.12, time), 0U);
  EXPECT_EQ(find_fastest(8, 0.12, time), 5U);
  EXPECT_EQ(samples, 8);
}

TEST(MatmulView, GivesBothRatesWithTheirClocksInOneLine) {
  Report report = recorded_bench();
  Result& tuned = result_to_edit(report, tuned_id);
  tuned.metrics = {{"burst_tflops", 60}, {"burst_sm_clock_mhz", 1900}, {"sustained_sm_clock_mhz", 1700}};
  tuned.method.variant = "ffma 64x64, split-K 3";
  EXPECT_THAT(format_named("table").render({report}, {probe_views()}),
              HasSubstr("fp32 tuned: 49.7 TFLOP/s sustained at 1700 MHz, 60.0 in a burst at 1900 MHz"));
  std::erase_if(report.results, [](const Result& result) { return result.probe != "matmul"; });
  const std::string text = format_named("table").render({report}, {probe_views()});
  EXPECT_THAT(text,
              ::testing::ContainsRegex("tuned: [0-9.]+ TFLOP/s sustained at 1700 MHz, 60.0 in a burst at 1900 MHz"));
  EXPECT_THAT(text, AllOf(HasSubstr("tuned (ffma 64x64)"), HasSubstr("tuned ran as ffma 64x64, split-K 3.")));
}

TEST(TileStudy, HasEveryTileAndTheOneThatTunedRuns) {
  const DeviceInfo device = with_capability("9.0");
  const Shape size{200, 300, 30000};
  std::vector<Result> results;
  for (const Case& planned : plan_builtin_sweep("matmul-bf16", {size}, device)) results.push_back(planned.result);
  EXPECT_EQ(results.front().id, "sweep/matmul-bf16/block=128x256x1/size=200x300x30000");
  EXPECT_EQ(results.front().peak, device.peaks.tensor_bf16_tflops);
  EXPECT_EQ(results.size(), 2 * tile_count(TiledKernel::wgmma));

  // Made-up times, in which the model's choice is a quarter slower than the first row.
  ResultGroup sweep;
  for (Result& result : results) {
    const bool chosen = result.method.variant == tuned_variant("bf16", size) + ", the model's first choice";
    set_samples(result, std::vector(3, sweep.results.empty() ? 1e-5 : chosen ? 1.25e-5 : 2e-5));
    sweep.results.push_back(&result);
  }
  EXPECT_THAT(conclude_study(sweep).value().message,
              ::testing::MatchesRegex("Use tile 128x256 .* picks .* split_k=.*, which takes 25.0% longer."));
}

TEST(TileStudy, FindsTheModelsChoiceInAReportOfTheLastRelease) {
  Report report = recorded_bench();
  result_to_edit(report, tuned_id).method.variant = "ffma 128x128, as in tuned";
  const Scratch scratch;
  Report opened = load_reports(scratch.write("old.json", format_named("json").render({report}, {probe_views()}))).at(0);
  EXPECT_NE(cost_models_choice({&result_to_edit(opened, tuned_id)}), nullptr);
}

TEST(TileStudy, SaysWhyATileCannotRun) {
  const auto cases = plan_builtin_sweep("matmul-fp32", {.blocks = parse_block_list("128x128,48x48")}, recorded_h100());
  EXPECT_EQ(cases.front().result.status, Status::ok);
  EXPECT_THAT(cases.back().result.reason.value(), HasSubstr("worth trying are 128x128, 64x128"));
  EXPECT_THAT(plan_builtin_sweep("matmul-fp8", {}, with_capability("8.9")).front().result.reason.value(),
              HasSubstr("needs compute capability 9.0"));
  EXPECT_THAT(error_from([] {
                check_builtin_options("matmul-bf16", {Shape{64, 64}});
              }).message,
              HasSubstr("two dimensions"));
}

}  // namespace
}  // namespace cudaprobe::test
