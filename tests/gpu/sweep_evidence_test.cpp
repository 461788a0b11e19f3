// Kernels whose launch is not one thread for each item, and versions of a kernel.
#include "fixtures.hpp"
#include "support/npy_writer.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

class SweepEvidence : public WithGpu {
 protected:
  static Report winner(const std::string& path, const std::string& flags) {
    const Finished run = sweep_file(path, flags);
    EXPECT_EQ(run.status, 0) << run.err << compact_json(to_json(run.report().findings));
    return run.report();
  }

  // In `source`, ITEM is the thread's index in the grid.
  std::string file_of(const std::string& source) const {
    return scratch.write("k.cu", "#define ITEM int(blockIdx.x * blockDim.x + threadIdx.x)\n" + source);
  }

  // Those of the verified rows.
  static std::vector<int64_t> verified_threads(const Report& report) {
    std::vector<int64_t> threads;
    for (const Result& result : report.results) {
      EXPECT_EQ(result.status == Status::ok, result.verified == true) << result.id;
      if (result.status == Status::ok) threads.push_back(volume(find_param<Shape>(result.params, "block").value()));
    }
    return threads;
  }

  Scratch scratch;
};

TEST_F(SweepEvidence, ABlockThatIsBakedInNeedsItsMacro) {
  const std::string path = test_kernel("baked_block.cu");
  EXPECT_THAT(expect_no_winner(sweep_file(path, ""), "block_is_fixed"), HasSubstr("--block-macros LANES"));
  expect_all_verified(winner(path, "--size 1e6 --block 64,256 --block-macros LANES").results, 2);
}

TEST_F(SweepEvidence, ABlockForEachRow) {
  const std::string path = example_kernel("block_per_row.cu");
  EXPECT_THAT(expect_no_winner(sweep_file(path, "--size 4096x4096"), "grid_too_small"), HasSubstr("--grid rows"));
  expect_all_verified(winner(path, "--size 4096x4096 --grid rows").results, 10);
}

TEST_F(SweepEvidence, AWarpForEachRow) {
  const std::string path = test_kernel("warp_per_row.cu");
  EXPECT_THAT(expect_no_winner(sweep_file(path, "--size 1e5"), "grid_too_small"),
              HasSubstr("--grid 'cdiv(32*rows, blockDim.x)'"));
  expect_no_winner(sweep_file(path, "--size 1e5 --grid cdiv(rows,blockDim.x)"), "grid_too_small");
  const Report report = winner(path, "--size 1e5 --grid cdiv(32*rows,blockDim.x) --arg offsets=rising");
  expect_all_verified(report.results, 10);
  EXPECT_EQ(report.results.at(0).trial->outputs.at(0).written, 100000);
}

TEST_F(SweepEvidence, OffsetsRiseFromZeroToTheEnd) {
  const std::string path = file_of(R"(__global__ void k(const int* at, int* steps, int n) {
        if (ITEM >= n) return;
        if (at[0] != 0 || at[n] != 777 || at[ITEM] > at[ITEM + 1]) __trap();
        steps[ITEM] = -1; })");
  expect_all_verified(winner(path, "--size 100 --block 32,64 --arg at=rising=777").results, 2);
}

TEST_F(SweepEvidence, ARowWithoutABoundsCheckGetsItsGridToo) {
  const std::string path = file_of(R"(__global__ void k(const float* in, float* sums, int rows, int cols) {
        float sum = 0;
        for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += in[blockIdx.x * cols + c];
        atomicAdd(&sums[blockIdx.x], sum); })");
  EXPECT_THAT(expect_no_winner(sweep_file(path, "--size 1024x512"), "grid_too_small"), HasSubstr("--grid rows"));
  EXPECT_EQ(finding_text(winner(path, "--size 1024x512 --grid rows --block 64,128"), "grid_too_small"), "");
}

TEST_F(SweepEvidence, IdleBlocksAreNotTimed) {
  EXPECT_THAT(expect_no_winner(sweep_file(example_kernel("templated.cu"), "--kernel negate<float,4> --size 1e6"),
                               "grid_too_large"),
              HasSubstr("--grid 'cdiv(n, 4*blockDim.x)'"));
  const Report follows = winner(example_kernel("saxpy.cu"), "--arg n=4000000 --block 256,1024");
  expect_all_verified(follows.results, 2);
  EXPECT_THAT(follows.results.at(0).sweep->grid.value(), ElementsAre(15625, 1, 1));
}

TEST_F(SweepEvidence, TilesOfEachSizeAgree) {
  expect_all_verified(
      winner(test_kernel("tile_rule.cu"), "--param T=16,32 --param P=1,4 --block T*T/P --grid dim3(w/T,h/T)").results,
      4);
}

TEST_F(SweepEvidence, PartialSumsAreJudgedByTheirTotal) {
  const std::string path = example_kernel("partial_sums.cu");
  EXPECT_THAT(expect_no_winner(sweep_file(path, ""), "no_agreement"), HasSubstr("--check sums=sum"));
  EXPECT_THAT(verified_threads(winner(path, "--size 1e6 --check sums=sum")), ElementsAre(32, 64, 128, 256, 512, 1024));
}

TEST_F(SweepEvidence, AMaximumThatDropsElementsIsRejected) {
  const std::string path = test_kernel("max_tree.cu");
  for (const char* flags : {"--size 1e7", "--size 1e7 --block 32..1024"}) {
    EXPECT_THAT(verified_threads(winner(path, flags)), ElementsAre(32, 64, 128, 256, 512, 1024));
  }
  expect_no_winner(sweep_file(path, "--size 1e6 --block 96,192"), "drops_elements");
}

TEST_F(SweepEvidence, AMinimumThatDropsOneLaneIsRejected) {
  const std::string path = file_of(R"(__global__ void k(const float* x, int* least, int n) {
        if (ITEM < n && threadIdx.x != 777) atomicMin(least, __float_as_int(x[ITEM])); })");
  EXPECT_THAT(verified_threads(winner(path, "--size 1e5 --block 128,256,1024 --arg least=fill=2e9:1")),
              ElementsAre(128, 256));
}

TEST_F(SweepEvidence, OutputsThatAreRightlyPartialGetNoWarning) {
  for (const char* source :
       {"__global__ void k(const unsigned char* in, int* bins, int n) { if (ITEM < n) atomicAdd(&bins[in[ITEM]], 1); }",
        "__global__ void k(const int* in, int* bins, int n) { if (ITEM < n) atomicAdd(&bins[in[ITEM]], 1); }",
        "__global__ void k(float4* points, int n) { if (ITEM < n) points[ITEM].y += 1; }"}) {
    const Report report = winner(file_of(source), "--size 4e6 --block 96,256");
    expect_all_verified(report.results, 2);
    for (const char* code : {"partial_output", "grid_too_small", "reads_out_of_bounds"}) {
      EXPECT_EQ(finding_text(report, code), "") << source;
    }
  }
}

TEST_F(SweepEvidence, ReadsPastTheEndAndOutputsOfNanAreNamed) {
  const std::string beyond =
      "__global__ void k(const float* in, float* out, int n) { if (ITEM < n) out[ITEM] = in[ITEM + 1]; }";
  EXPECT_THAT(finding_text(winner(file_of(beyond), "--size 1e5 --block 64,128"), "reads_out_of_bounds"),
              HasSubstr("outside in."));
  const std::string nan = "__global__ void k(float* x, int n) { if (ITEM < n) x[ITEM] = sqrtf(-x[ITEM]); }";
  expect_no_winner(sweep_file(file_of(nan), "--size 1e5"), "output_not_finite");
}

TEST_F(SweepEvidence, AChangedOutputFailsTheBaselineAndTheOldVersion) {
  const std::string before = test_kernel("two_versions.cu");
  const std::string after = scratch.write("after.cu", replace_all(contents_of(before), "STEPS 512", "STEPS 256"));
  const std::string rounded = scratch.write("rounded.cu", replace_all(contents_of(before), "= x;", "= x * 1.000001f;"));
  const std::string flags = "--size 1e6 --block 128,256 ";
  const std::string baseline = scratch.path("baseline.json");
  winner(before, flags + "-o " + baseline);
  const Finished gated = sweep_file(after, flags + "--baseline " + baseline);
  EXPECT_EQ(gated.status, 1);
  EXPECT_THAT(join(split(gated.out, "\n"), " "), HasSubstr("its output changed"));
  EXPECT_THAT(sweep_file(rounded, flags + "--baseline " + baseline).out, Not(HasSubstr("now_failing")));
  EXPECT_THAT(expect_no_winner(sweep_file(after, flags + "--against " + before), "output_changed"), HasSubstr(before));
  const Report duel = winner(rounded, flags + "--against " + before);
  expect_all_verified(duel.results, 4);
  EXPECT_THAT(finding_text(duel, "speedup"), AllOf(HasSubstr("+/-"), HasSubstr("The outputs agree")));
}

TEST_F(SweepEvidence, TwoVersionsMustAgreeOnSignedInputsToo) {
  const std::string flags = "--kernel relu_new --against relu_old --size 1e6 --block 256";
  const std::string relu = test_kernel("relu.cu");
  EXPECT_THAT(expect_no_winner(sweep_file(relu, flags), "output_changed"), HasSubstr("negative values in u"));
  expect_all_verified(winner(relu, flags + " --arg u=0..1").results, 2);
  // The old version has no finite answer for negative values, so they decide nothing.
  const std::string roots =
      replace_all(replace_all(contents_of(relu), "= u[i]", "= sqrtf(fabsf(u[i]))"), "fmaxf(u[i], 0)", "sqrtf(u[i])");
  expect_all_verified(winner(scratch.write("roots.cu", roots), flags).results, 2);
}

TEST_F(SweepEvidence, VectorsFromAFileAreCountedWhole) {
  const std::string points = scratch.write("points.npy", npy_bytes("<f4", "(1000, 4)", std::string(16000, 'A')));
  const Report report = winner(test_kernel("vectors.cu"), "--block 64,128 --arg x=@" + points);
  expect_all_verified(report.results, 2);
  EXPECT_EQ(swept(report).inputs.at(2).value, "1000");
}

TEST_F(SweepEvidence, AnIndexThatOverflowsCountsAgainstItsBlockAlone) {
  if (device().memory_bytes < int64_t{60} << 30) GTEST_SKIP() << "it needs 60 GiB of GPU memory";
  const Report report = winner(example_kernel("saxpy.cu"), "--size 2147483647 --block 256,384,1024");
  EXPECT_THAT(verified_threads(report), ElementsAre(256, 1024));
}

TEST_F(SweepEvidence, LinesThatAskToStayInL2AreFlushedToo) {
  if (sm_version(device()) < 80) GTEST_SKIP() << "eviction priorities need sm_80";
  const Report report =
      winner(test_kernel("stays_in_l2.cu"), "--size 2^21 --grid 132 --block 128 -D KEEP=0,1 --arg y=zeros:16896");
  expect_all_verified(report.results, 2);
  // Lines that stayed would make it 0.6.
  EXPECT_GT(report.results.at(1).value, 0.8 * report.results.at(0).value.value());
}

TEST_F(SweepEvidence, AGridThatSyncsIsLaunchedCooperativelyWhereItFits) {
  expect_all_verified(winner(test_kernel("grid_sync.cu"), "--size 8192").results, 10);
  const int64_t threads = device().sm_count.value() * 1024;
  const Report report = winner(test_kernel("grid_sync.cu"), "--block 8,256,512 --size " + std::to_string(threads));
  EXPECT_EQ(statuses_of(report), "skipped ok ok");
}

TEST_F(SweepEvidence, LinkedCodeRunsAtEachSize) {
  const std::string other = scratch.write("f.cu", "__device__ float twice(float x) { return 2 * x; }");
  const std::string path = file_of(R"(__device__ float twice(float);
      __global__ void k(float* x, int n) { if (ITEM < n) x[ITEM] = twice(x[ITEM]); })");
  const Report report = winner(path, "--size 1000,5000 --block 64,128 --link " + other);
  expect_all_verified(report.results, 4);
  EXPECT_EQ(report.results.at(3).trial->outputs.at(0).written, 5000);
}

// Its threads walk down columns, so the narrowest blocks coalesce best.
TEST_F(SweepEvidence, AWinnerAtTheEdgeLeadsFurther) {
  const std::string path = file_of(R"(__global__ void k(const float* in, float* out, int w, int h) {
        const int y = blockIdx.y * blockDim.y + threadIdx.y;
        if (ITEM >= w || y >= h) return;
        float sum = 0;
        for (int i = 0; i < 64; ++i) sum += in[(ITEM + i) % w * h + y];
        out[ITEM * h + y] = sum; })");
  const Report report = winner(path, "--size 1024x1024");
  expect_all_verified(report.results, report.results.size());
  EXPECT_TRUE(report.results.back().trial->explored);
}

}  // namespace
}  // namespace cudaprobe::test
