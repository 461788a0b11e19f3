// Every workload at awkward sizes, and every verifier against spoilt output. The suite SmallRuns is quick enough to
// run under compute-sanitizer.
#include "probes/workloads.hpp"

#include <cmath>

#include "cuda/occupancy.hpp"
#include "fixtures.hpp"
#include "kernels/matmul_reference.hpp"
#include "kernels/random.hpp"
#include "model/parse.hpp"
#include "probes/launch.hpp"
#include "probes/matmul.hpp"
#include "probes/matmul_problem.hpp"
#include "probes/memcpy.hpp"
#include "probes/sweep/builtin.hpp"
#include "probes/sweep/builtin_kernels.hpp"
#include "run/sampler.hpp"

namespace cudaprobe::test {
namespace {

class SmallRuns : public OnGpu {
 protected:
  // Passes as it runs, and fails when any one place in its output is changed.
  void expect_sound_verifier(const Case& planned, bool output_is_also_input = false) {
    SCOPED_TRACE(planned.result.id);
    ASSERT_EQ(planned.result.status, Status::ok) << planned.result.reason.value_or("");
    const auto workload = make_workload(gpu(), planned.result);
    const OutputBytes output = workload->output();
    // In a float, the third byte holds the top of the mantissa.
    const int64_t middle = std::min(output.bytes / 8 * 4 + 2, output.bytes - 1);
    for (const int64_t offset : {std::min<int64_t>(3, output.bytes - 1), middle, output.bytes - 1}) {
      const Check check = run_checked(*workload);
      ASSERT_EQ(check.verified, true) << check.reason;
      flip_bit(output.data + offset);
      EXPECT_EQ(workload->verify().verified, false) << "byte " << offset;
    }
    if (output_is_also_input) return;
    workload->poison();
    EXPECT_EQ(workload->verify().verified, false) << "without a run";
  }

  void flip_bit(std::byte* place) {
    std::byte value{};
    gpu().copy(&value, place, 1);
    value ^= std::byte{0x40};
    gpu().copy(place, &value, 1);
  }
};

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
  const MatmulOptions options{.sizes = {{1, 1, 1}, {256, 512, 64}, {129, 263, 37}, {3, 1030, 5}, {260, 4, 132}}};
  for (const CaseGroup& group : plan_matmul(options, device())) {
    for (const Case& planned : group) expect_sound_verifier(planned);
  }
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
