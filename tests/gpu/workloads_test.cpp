// Every workload at awkward sizes, and every verifier against spoilt output. The suite SmallRuns is quick enough to
// run under compute-sanitizer.

#include <cuda_fp16.h>

#include <cmath>

#include "fixtures.hpp"
#include "kernels/matmul/reference.hpp"
#include "kernels/random.hpp"
#include "model/parse.hpp"
#include "probes/launch/plan.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/matmul/problem.hpp"
#include "probes/matmul/tensor_maps.hpp"
#include "probes/memcpy/plan.hpp"
#include "probes/memory/plan.hpp"
#include "probes/sweep/builtin/builtin.hpp"
#include "probes/sweep/builtin/kernel_table.hpp"
#include "probes/sweep/occupancy.hpp"
#include "small_runs.hpp"

namespace cudaprobe::test {
namespace {

TEST_F(SmallRuns, EveryTransferIsVerified) {
  const Plan plan = plan_memcpy({.sizes = {1, 4099, 1000003}}, device());
  ASSERT_EQ(plan.size(), 27U);
  for (const CaseGroup& group : plan) {
    const Result& planned = group.front().result;
    const std::string memory = *find_param<std::string>(planned.params, "memory");
    if (planned.status == Status::skipped && memory.starts_with("managed")) continue;
    expect_sound_verifier(group.front(),
                          memory == "managed-prefetch" || (memory == "managed" && planned.name == "d2h"));
  }
}

TEST_F(SmallRuns, EveryLaunchIsCounted) {
  for (const CaseGroup& group : plan_launch()) expect_sound_verifier(group.front(), /*output_is_also_input=*/true);
}

TEST_F(SmallRuns, EveryMatmulIsVerified) {
  const MatmulOptions options{
      .sizes = {{1, 1, 1}, {256, 512, 64}, {128, 128, 8}, {129, 263, 37}, {3, 1030, 5}, {260, 4, 132}}};
  for (const CaseGroup& group : plan_matmul(options, device())) {
    for (const Case& planned : group) expect_sound_verifier(planned);
  }
}

TEST_F(SmallRuns, TheWideFp32TilingIsVerified) {
  expect_sound_verifier(plan_matmul({{{1024, 4096, 24}}, {"fp32"}, {"tuned"}}, device()).front().front());
}

TEST_F(SmallRuns, EveryTensorMatmulIsVerified) {
  // Whole tiles, ragged ones, more slices than stages, rows that do not start on 16 bytes, and a single element.
  const MatmulOptions options{
      .sizes = {{256, 256, 64}, {131, 264, 400}, {1, 8, 8}, {129, 263, 37}, {5, 3, 200}, {1, 1, 1}},
      .dtypes = {"bf16", "fp16"},
      .kernels = {"naive", "tiled", "mma", "tuned"}};
  for (const CaseGroup& group : plan_matmul(options, device())) {
    if (group.front().result.name != "mma" || sm_version(device()) >= 80) expect_sound_verifier(group.front());
  }
}

TEST_F(SmallRuns, AWgmmaBlockCanTakeSeveralTiles) {
  if (sm_version(device()) != 90) GTEST_SKIP() << "wgmma needs compute capability 9.0";
  for (const int64_t k : {8, 328}) {
    const auto problem = MatmulProblem::shared(gpu(), 300, 520, k, kernels::Dtype::bf16);
    const kernels::TensorOperands& operands = problem->tensor_operands();
    const kernels::Launch launch = kernels::matmul_wgmma(operands, make_tensor_maps(operands), /*sm_count=*/4);
    ASSERT_EQ(launch.grid[0], 4);
    allow_shared_memory(launch);
    CUDA_CHECK(cudaMemsetAsync(operands.c, 0xFF, problem->product().bytes(), gpu().stream()));
    gpu().enqueue(launch);
    const Check check = problem->verify(gpu());
    EXPECT_EQ(check.verified, true) << check.reason;
  }
}

TEST_F(SmallRuns, EveryCublasTypeIsVerified) {
  const Plan plan = plan_matmul({{{131, 264, 400}, {16, 16, 16}}, matmul_dtypes(), {"cublas"}}, device());
  ASSERT_EQ(plan.size(), 12U);
  for (const CaseGroup& group : plan) {
    if (group.front().result.status == Status::ok || sm_version(device()) >= 89) expect_sound_verifier(group.front());
  }
}

TEST_F(SmallRuns, EveryMemoryKernelIsVerified) {
  const Plan plan = plan_memory({.sizes = {256, 12800}, .array_bytes = 1 << 20}, device());
  ASSERT_EQ(plan.size(), 32U);
  for (const CaseGroup& group : plan) expect_sound_verifier(group.front());
}

TEST_F(SmallRuns, EveryBuiltinKernelIsVerified) {
  for (const BuiltinKernel& kernel : builtin_kernel_table()) {
    const size_t dimensions = kernel.default_size.size();
    const char* const blocks = dimensions == 1   ? "1,33,256,1024"
                               : dimensions == 2 ? "3x5,32x8,256x1,1x128"
                                                 : "4x4,8x8,16x16,32x32";
    const Shape odd_size = dimensions == 1 ? Shape{5003} : dimensions == 2 ? Shape{131, 67} : Shape{67, 35, 41};
    for (const Shape& size : {Shape{1}, odd_size}) {
      for (const Case& planned : plan_builtin_sweep(kernel.name, {size, parse_block_list(blocks)}, device())) {
        expect_sound_verifier(planned);
      }
    }
  }
}

TEST_F(SmallRuns, TheMatmulReferenceAgreesWithTheHost) {
  constexpr int64_t m = 19;
  constexpr int64_t n = 23;
  constexpr int64_t k = 301;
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
    ASSERT_NEAR(reference[i], static_cast<double>(sum), 1e-12) << i;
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
  EXPECT_EQ(result_with_id(report, "matmul/tuned/dtype=bf16/k=1040/m=4100/n=2312").method.variant, "wgmma");
  EXPECT_EQ(result_with_id(report, "matmul/tuned/dtype=fp16/k=333/m=1000/n=777").method.variant, "mma");
  expect_verified(result_with_id(report, "matmul/cublas/dtype=fp8/k=1040/m=4100/n=2312"));
}

TEST_F(WithGpu, MemoryMeasuresEveryLevel) {
  const Report report = succeed({"memory"});
  for (const Result& result : report.results) {
    expect_verified(result);
    EXPECT_FALSE(result.share_of_peak > 1) << result.id;
    EXPECT_EQ(result.memory.value().cycles.has_value(), result.unit == "ns") << result.id;
  }
  EXPECT_EQ(result_with_id(report, "memory/spill/register_limit=255").memory->spilled_bytes, 0);
  EXPECT_GT(result_with_id(report, "memory/spill/register_limit=64").memory->spilled_bytes, 0);
  EXPECT_EQ(run_cudaprobe({"memory", "--test", "latency", "--size", "1e15"}).status, 4);
}

TEST_F(OnGpu, OccupancyAgreesWithTheDriver) {
  for (const BuiltinKernel& kernel : builtin_kernel_table()) {
    for (const Dim3& block : kernel.default_blocks) {
      const kernels::Launch launch = kernel.bind(gpu(), Shape(kernel.default_size.size(), 64), block).launch;
      const LaunchShape shape{launch.grid, launch.block, static_cast<int64_t>(launch.shared_bytes)};
      const SweepFacts facts = describe_launch(device(), loaded_kernel_resources(device(), launch.kernel), shape,
                                               [](int64_t /*threads*/) { return 0; });
      int blocks = 0;
      CUDA_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, launch.kernel, static_cast<int>(volume(block)),
                                                               launch.shared_bytes));
      EXPECT_EQ(std::lround(facts.occupancy.value() * static_cast<double>(*device().max_warps_per_sm)),
                blocks * divide_up(volume(block), 32))
          << kernel.name << " " << format_shape(block);
    }
  }
}

}  // namespace
}  // namespace cudaprobe::test
