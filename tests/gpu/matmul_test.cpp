// Every matmul kernel and tiling at awkward sizes, and the reference that judges them. The suites SmallRuns and
// SmallRunsOfTilings are quick enough to run under compute-sanitizer.

#include <cuda_fp16.h>

#include <bit>
#include <set>

#include "fixtures.hpp"
#include "kernels/matmul/reference.hpp"
#include "kernels/random.hpp"
#include "probes/matmul/cost_model.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tiled_product.hpp"
#include "small_runs.hpp"

namespace cudaprobe::test {
namespace {

using kernels::Dtype;
using ::testing::StartsWith;

class SmallRunsOfTilings : public OnGpu {
 protected:
  // Each tile and cluster, whole and split, as planned for a GPU so small that a block takes several work tiles of each
  // kind.
  void expect_every_tiling_right(TiledKernel kernel, Dtype type) {
    if (kernel == TiledKernel::mma && sm_version(device()) < 80) GTEST_SKIP() << "needs compute capability 8.0";
    if (kernel == TiledKernel::wgmma && sm_version(device()) != 90) GTEST_SKIP() << "needs compute capability 9.0";
    DeviceInfo small = device();
    small.sm_count = 8;
    // Rows that start on 16 bytes with more K tiles than stages, rows that do not, and fewer rows than any tile has.
    const int64_t long_k = kernel == TiledKernel::ffma ? 76 : 1120;
    for (const auto& [m, n, k] : {Dim3{300, 648, long_k}, Dim3{259, 263, 133}, Dim3{5, 3, 201}}) {
      const Product product{m, n, k, type};
      std::set<std::tuple<int, int, int, bool>> kinds;
      for (const Tiling& tiling : candidate_tilings(kernel, product, small)) {
        if (kinds.emplace(tiling.tile, tiling.cluster.m, tiling.cluster.n, tiling.splits > 1).second)
          expect_right(tiling, product, small);
      }
      EXPECT_GT(kinds.size(), tile_count(kernel));
    }
  }

  // One of each kind of flexible tiling that `is_wanted`, and of each tile.
  void expect_flex_right(const std::function<bool(const Tiling&)>& is_wanted) {
    if (sm_version(device()) != 90) GTEST_SKIP() << "needs compute capability 9.0";
    int tried = 0;
    // Ragged edges with more K tiles than stages; several tiles for each block, of three K tiles; rows that are padded;
    // and fewer rows than a warp's.
    for (const auto& [m, n, k] : {Dim3{533, 776, 1096}, Dim3{3100, 1416, 136}, Dim3{70, 136, 1029}, Dim3{5, 8, 200}}) {
      const Product product{m, n, k, m == 70 ? Dtype::fp16 : Dtype::bf16};
      std::set<std::tuple<int, int, int64_t, bool>> kinds;
      std::set<std::pair<int, bool>> tiles;
      for (const Tiling& tiling :
           rank_tilings(candidate_tilings(TiledKernel::wgmma_flex, product, device()), product, device())) {
        if (!is_wanted(tiling)) continue;
        const bool is_new_kind =
            kinds.emplace(tiling.cluster.m, tiling.cluster.n, tiling.splits, tiling.transposed).second;
        if (!tiles.emplace(tiling.tile, tiling.transposed).second && !is_new_kind) continue;
        expect_right(tiling, product, device());
        ++tried;
      }
    }
    EXPECT_GT(tried, 50);
  }

  Check run_on_poison(const MatmulProblem& problem, const TiledProduct& tiled, size_t tiling) {
    tiled.poison(gpu().stream());
    CUDA_CHECK(cudaMemsetAsync(problem.product().data(), 0xFF, problem.product().bytes(), gpu().stream()));
    gpu().enqueue(tiled.launch(tiling));
    return problem.verify(gpu());
  }

  void expect_right(const Tiling& tiling, const Product& product, const DeviceInfo& planned_for) {
    const auto problem = MatmulProblem::shared(gpu(), product.m, product.n, product.k, product.type);
    const TiledProduct tiled(planned_for, problem->tensor_operands(), tiling);
    const Check check = run_on_poison(*problem, tiled, 0);
    EXPECT_EQ(check.verified, true) << describe_tiling(tiling, product, planned_for) << " at " << product.m << "x"
                                    << product.n << ": " << check.reason;
  }
};

TEST_F(SmallRunsOfTilings, FfmaInFp32) { expect_every_tiling_right(TiledKernel::ffma, Dtype::fp32); }
TEST_F(SmallRunsOfTilings, MmaInBf16) { expect_every_tiling_right(TiledKernel::mma, Dtype::bf16); }
TEST_F(SmallRunsOfTilings, MmaInFp16) { expect_every_tiling_right(TiledKernel::mma, Dtype::fp16); }
TEST_F(SmallRunsOfTilings, WgmmaInBf16) { expect_every_tiling_right(TiledKernel::wgmma, Dtype::bf16); }
TEST_F(SmallRunsOfTilings, WgmmaInFp16) { expect_every_tiling_right(TiledKernel::wgmma, Dtype::fp16); }
TEST_F(SmallRunsOfTilings, WgmmaInFp8) { expect_every_tiling_right(TiledKernel::wgmma, Dtype::fp8); }

TEST_F(SmallRunsOfTilings, FlexInSingleBlocks) {
  expect_flex_right([](const Tiling& tiling) { return blocks_in_cluster(tiling) == 1; });
}

TEST_F(SmallRunsOfTilings, FlexSharingAOrB) {
  expect_flex_right([](const Tiling& tiling) { return tiling.cluster.blocks() > 1 && tiling.splits == 1; });
}

TEST_F(SmallRunsOfTilings, FlexSplittingK) {
  if (!kernels::flex_can_split({64, 64}, false)) GTEST_SKIP() << "needs a build with CUDA 12.1";
  expect_flex_right([](const Tiling& tiling) { return tiling.splits > 1; });
}

// Short enough for racecheck.
TEST_F(SmallRunsOfTilings, FlexOnceOnEachPath) {
  if (sm_version(device()) != 90) GTEST_SKIP() << "needs compute capability 9.0";
  std::set<std::tuple<bool, bool, bool, bool, int>> paths;
  for (const auto& [m, n, k] : {Dim3{250, 280, 456}, Dim3{1100, 1040, 72}}) {
    const Product product{m, n, k, Dtype::bf16};
    for (const Tiling& tiling :
         rank_tilings(candidate_tilings(TiledKernel::wgmma_flex, product, device()), product, device())) {
      const TileFacts tile = tile_facts(tiling, product.type, device());
      const Waves waves = count_waves(tiling, product, device());
      const int bands = kernels::flex_bands({static_cast<int>(tile.rows), static_cast<int>(tile.columns)});
      const int store = tile.columns < kernels::flex_box_columns ? 0 : bands;
      if (paths
              .emplace(tiling.cluster.blocks() > 1, tiling.splits > 1, tiling.transposed, waves.tiles() > waves.width,
                       store)
              .second)
        expect_right(tiling, product, device());
    }
  }
  EXPECT_GE(paths.size(), 20U);
}

TEST_F(SmallRunsOfTilings, WgmmaWithANarrowLastWave) {
  if (sm_version(device()) != 90) GTEST_SKIP() << "needs compute capability 9.0";
  DeviceInfo small = device();
  small.sm_count = 8;
  // More K tiles than stages; rows of C that do not start on 16 bytes; two raster groups, and one K tile; C narrower
  // than a tile.
  for (const auto& [m, n, k] : {Dim3{300, 648, 1120}, Dim3{300, 651, 133}, Dim3{2300, 200, 40}, Dim3{1200, 100, 200}}) {
    for (const Dtype type : {Dtype::bf16, Dtype::fp16}) {
      const Product product{m, n, k, type};
      std::vector<Tiling> tilings = candidate_tilings(TiledKernel::wgmma, product, small);
      std::erase_if(tilings, [](const Tiling& tiling) { return !tiling.narrows; });
      EXPECT_THAT(tilings, Not(IsEmpty())) << m << "x" << n;
      for (const Tiling& tiling : tilings) expect_right(tiling, product, small);
    }
  }
}

TEST_F(SmallRunsOfTilings, AShortlistSharesOneWorkspace) {
  // Rows that must be padded, and a K long enough to be split in several ways.
  for (const Dtype type : {Dtype::fp32, Dtype::bf16}) {
    const Product product{130, 200, 4099, type};
    const std::vector<Tiling> tilings = row_tilings("tuned", product, device());
    if (type != Dtype::fp32 && sm_version(device()) < 80) continue;
    ASSERT_GT(tilings.size(), 1U);
    const auto problem = MatmulProblem::shared(gpu(), product.m, product.n, product.k, type);
    const TiledProduct tiled(device(), problem->tensor_operands(), tilings);
    for (size_t i = 0; i < tilings.size(); ++i)
      EXPECT_EQ(run_on_poison(*problem, tiled, i).verified, true) << describe_tiling(tilings[i], product, device());
  }
}

TEST_F(SmallRuns, EveryMatmulIsVerified) {
  const MatmulOptions options{
      .sizes = {{1, 1, 1}, {256, 512, 64}, {128, 128, 8}, {129, 263, 37}, {3, 1030, 5}, {260, 4, 132}}};
  for (const CaseGroup& group : plan_matmul(options, device())) {
    for (const Case& planned : group) expect_sound_verifier(planned);
  }
}

TEST_F(SmallRuns, EveryTensorMatmulIsVerified) {
  // Whole tiles, ragged ones, more K tiles than stages, rows that do not start on 16 bytes, and a single element.
  const MatmulOptions options{
      .sizes = {{256, 256, 64}, {131, 264, 400}, {1, 8, 8}, {129, 263, 37}, {5, 3, 200}, {1, 1, 1}},
      .dtypes = {"bf16", "fp16"},
      .kernels = {"naive", "tiled", "mma", "tuned"}};
  for (const CaseGroup& group : plan_matmul(options, device())) {
    if (group.front().result.status == Status::ok || sm_version(device()) >= 80) expect_sound_verifier(group.front());
  }
}

TEST_F(SmallRuns, EveryCublasTypeIsVerified) {
  const Plan plan = plan_matmul({{{131, 264, 400}, {16, 16, 16}}, matmul_dtypes(), {"cublas"}}, device());
  ASSERT_EQ(plan.size(), 12U);
  for (const CaseGroup& group : plan) {
    if (group.front().result.status == Status::ok || sm_version(device()) >= 89) expect_sound_verifier(group.front());
  }
}

TEST_F(SmallRuns, TheMatmulReferenceAgreesWithTheHost) {
  constexpr int64_t m = 19;
  constexpr int64_t n = 23;
  constexpr int64_t k = 4301;  // three launches
  const auto problem = MatmulProblem::shared(gpu(), m, n, k);
  const Buffer on_gpu = Buffer::device(m * n * 8);
  gpu().enqueue(kernels::matmul_reference(problem->operands(), on_gpu.data<double>()));
  std::vector<double> reference(m * n);
  gpu().copy(reference.data(), on_gpu.data(), on_gpu.bytes());
  for (int64_t i = 0; i < m * n; ++i) {
    long double sum = 0;
    for (int64_t step = 0; step < k; ++step) {
      sum += static_cast<long double>(kernels::random_float(1, i / n * k + step)) *
             kernels::random_float(2, step * n + i % n);
    }
    ASSERT_NEAR(reference[i], static_cast<double>(sum), 1e-11) << i;
  }
}

TEST_F(OnGpu, MatmulRejectsTheErrorOfTf32) {
  constexpr int64_t side = 64;
  constexpr int64_t k = 4096;
  const auto problem = MatmulProblem::shared(gpu(), side, side, k);
  const auto to_tf32 = [](float value) {
    return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000U) & ~0x1FFFU);
  };
  const auto verdict_on = [&](const std::function<float(float)>& round) {
    std::vector<float> product(side * side);
    for (int64_t i = 0; i < side * side; ++i) {
      for (int64_t step = 0; step < k; ++step) {
        product[i] += round(kernels::random_float(1, i / side * k + step)) *
                      round(kernels::random_float(2, step * side + i % side));
      }
    }
    gpu().copy(problem->product().data(), product.data(), problem->product().bytes());
    return problem->verify(gpu()).verified;
  };
  EXPECT_EQ(verdict_on([](float value) { return value; }), true);
  EXPECT_EQ(verdict_on(to_tf32), false);
}

TEST_F(OnGpu, MatmulRejectsSumsKeptInFp16) {
  constexpr int64_t side = 32;
  constexpr int64_t k = 4096;
  const auto problem = MatmulProblem::shared(gpu(), side, side, k, kernels::Dtype::fp16);
  const auto to_fp16 = [](float value) { return __half2float(__float2half_rn(value)); };
  const auto verdict_on = [&](bool rounds_partial_sums) {
    std::vector<__half> product(side * side);
    for (int64_t i = 0; i < side * side; ++i) {
      float sum = 0;
      for (int64_t step = 0; step < k; ++step) {
        sum += to_fp16(kernels::random_float(1, i / side * k + step)) *
               to_fp16(kernels::random_float(2, i % side * k + step));
        if (rounds_partial_sums && step % 16 == 15) sum = to_fp16(sum);
      }
      product[i] = __float2half_rn(sum);
    }
    gpu().copy(problem->product().data(), product.data(), problem->product().bytes());
    return problem->verify(gpu()).verified;
  };
  EXPECT_EQ(verdict_on(false), true);
  EXPECT_EQ(verdict_on(true), false);
}

TEST_F(WithGpu, MultipliesEveryTypeAtOddAndSkinnySizes) {
  const Report report = succeed({"matmul", "--dtype", "all", "--kernel", "mma,tuned,cublas", "--size",
                                 "4100x2312x1040,1000x777x333,8x40000x64,40000x8x16,16x16x100000"});
  for (const Result& result : report.results) {
    if (result.status != Status::skipped) expect_verified(result);
  }
  if (sm_version(device()) != 90) return;
  EXPECT_THAT(result_with_id(report, "matmul/tuned/dtype=fp16/k=333/m=1000/n=777").method.variant.value(),
              AllOf(StartsWith("wgmma"), HasSubstr("padded")));
  expect_verified(result_with_id(report, "matmul/tuned/dtype=fp8/k=333/m=1000/n=777"));
  expect_verified(result_with_id(report, "matmul/cublas/dtype=fp8/k=1040/m=4100/n=2312"));
}

TEST_F(WithGpu, GivesABurstBesideTheSustainedRateOfTheFastKernels) {
  const Report report = succeed({"matmul", "--size", "2048", "--kernel", "tiled,tuned,cublas"});
  expect_all_verified(report.results, 3);
  EXPECT_THAT(report.results.at(0).metrics, IsEmpty());
  for (const Result& result : {report.results.at(1), report.results.at(2)}) {
    EXPECT_GT(result.metrics.at("burst_tflops"), 0);
    for (const char* clock : {"burst_sm_clock_mhz", "sustained_sm_clock_mhz"}) {
      EXPECT_THAT(result.metrics.at(clock), AllOf(::testing::Gt(100), ::testing::Lt(5000))) << clock;
    }
  }
}

TEST_F(WithGpu, SweepsTheTilesOfTheTunedKernel) {
  for (const char* name : {"matmul-fp32", "matmul-fp16"}) {
    if (sm_version(device()) < 80 && name != std::string("matmul-fp32")) continue;
    const Report report = succeed({"sweep", name, "--size", "100x77x3333"});
    for (const Result& result : report.results) {
      expect_verified(result);
      EXPECT_GE(result.sweep.value().rank, 1) << result.id;
    }
    EXPECT_THAT(report.findings.at(0).message,
                AllOf(StartsWith("Use tile"), HasSubstr("split_k"), HasSubstr("cost model")));
  }
}

}  // namespace
}  // namespace cudaprobe::test
