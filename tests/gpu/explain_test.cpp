// `sweep --explain`, with the GPU's real counters.
#include <cuda.h>

#include "fixtures.hpp"
#include "support/diagnoses.hpp"

namespace cudaprobe::test {
namespace {

class SweepExplain : public WithGpu {
 protected:
  void SetUp() override {
    WithGpu::SetUp();
    if (IsSkipped() || HasFailure()) return;
    static const std::string absence = finding_text(
        succeed({"sweep", "vecadd", "--size", "1e6", "--block", "256", "--explain"}), "counters_unavailable");
    if (absence.empty()) return;
    SKIP_UNLESS_GPU_IS_REQUIRED(absence);
  }

  static Report explain(const std::string& flags) {
    const Finished run = sweep_file(test_kernel("causes.cu"), "--explain --kernel " + flags);
    EXPECT_EQ(run.status, 0) << run.err;
    return run.report();
  }

  static int64_t explained_rows(const Report& report) {
    return std::ranges::count_if(report.results, [](const Result& row) { return row.metrics.contains("dram_bytes"); });
  }
};

TEST_F(SweepExplain, EachKernelGetsItsCauseAndNoOther) {
  for (const auto& [flags, codes] : std::map<std::string, std::string>{
           {"streaming --size 2^24", "memory_bound at_limit"},
           {"strided --size 2^22 --arg in=random:32*n", "memory_bound uncoalesced headroom"},
           {"conflicting --size 2^20", "memory_bound bank_conflicts headroom"},
           {"diverging --size 2^20", "compute_bound divergent headroom"},
           {"spilling --size 2^20 --arg steps=8", "memory_bound spills headroom"},
           {"computing --size 2^22", "compute_bound at_limit"},
           {"chasing --size 2^22 --arg in=random:67108864", "latency_bound headroom"},
           {"striding --size 2^20 --grid 8", "latency_bound small_grid headroom"}}) {
    const Report report = explain(flags + " --block 256");
    EXPECT_EQ(diagnosis_codes(report), codes) << flags << compact_json(to_json(report.findings));
  }
}

TEST_F(SweepExplain, EachCauseNamesItsLine) {
  for (const auto& [code, flags] : std::map<std::string, std::string>{{"uncoalesced", "strided --arg in=random:32*n"},
                                                                      {"bank_conflicts", "conflicting"},
                                                                      {"divergent", "diverging"},
                                                                      {"spills", "spilling --arg steps=8"},
                                                                      {"atomic_contention", "counting"}}) {
    const Report report =
        sweep_file(test_kernel("slow_lines.cu"), "--explain --size 2^20 --block 256 --kernel " + flags).report();
    EXPECT_EQ(code_on_marked_line(report), code) << compact_json(to_json(report.findings));
    EXPECT_NE(finding_text(report, "hot_line"), "") << code;
  }
}

TEST_F(SweepExplain, AFurtherSizeGetsItsLinesToo) {
  const Report report =
      sweep_file(test_kernel("slow_lines.cu"), "--explain --size 2^20,2^21 --block 256 --kernel conflicting").report();
  for (const char* code : {"bank_conflicts", "hot_line"}) {
    EXPECT_EQ(std::ranges::count_if(report.findings, [&](const Finding& one) { return one.code == code && one.line; }),
              2)
        << compact_json(to_json(report.findings));
  }
}

TEST_F(SweepExplain, AgainstSaysWhatChanged) {
  const Report report = explain("padded --against conflicting --size 2^22 --block 256");
  EXPECT_THAT(finding_text(report, "what_changed"), HasSubstr("bank conflicts go from"));
  EXPECT_EQ(finding_text(report, "bank_conflicts"), "");
}

TEST_F(SweepExplain, EachPassStartsFromTheSameInputsAndAColdCache) {
  const Scratch scratch;
  // Run on its own output, it would read nothing from `in`.
  const std::string path = scratch.write("k.cu", R"(__global__ void k(const float* in, float* data, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && data[i] >= 0) data[i] = -1 - in[i];
      })");
  const Report report = sweep_file(path, "--explain --size 2^20 --block 128,256").report();
  ASSERT_GT(explained_rows(report), 0);
  for (const Result& row : report.results) {
    if (!row.metrics.contains("dram_bytes")) continue;
    EXPECT_EQ(row.metrics.at("requested_bytes"), 12 << 20);
    EXPECT_NEAR(row.metrics.at("dram_read_bytes") / (8 << 20), 1, 0.05);
  }
}

// Its reads push all of L2 out, so any dirty lines that the profiler left there would be written too.
TEST_F(SweepExplain, CountsNoMoreWritesThanTheKernelMade) {
  const Report report = explain("strided --size 2^22 --arg in=random:32*n --block 256");
  EXPECT_LT(report.results.at(0).metrics.at("dram_write_bytes"), 1.05 * (16 << 20));
}

TEST_F(SweepExplain, CountedWorkIsTheStatedWork) {
  const Report report = succeed({"sweep", "triad", "--size", "2^26", "--block", "32,256,512", "--explain", "--all"});
  EXPECT_EQ(explained_rows(report), 3);
  for (const Result& row : report.results) {
    EXPECT_NEAR(row.metrics.at("dram_bytes") / *row.work.bytes, 1, 0.05);
    EXPECT_EQ(row.metrics.at("fp32_flops"), row.work.flops);
  }
}

TEST_F(SweepExplain, ALaunchOfTwoKernelsIsNotExplainedByItsFirst) {
  const Report report =
      succeed({"sweep", "matmul-fp32", "--size", "512x512x8192", "--block", "128x128", "--explain", "--all"});
  if (report.results.size() < 2) GTEST_SKIP() << "this GPU does not split that product along K";
  for (const Result& row : report.results)
    EXPECT_EQ(row.metrics.contains("dram_bytes"), row.id.find("split_k") == std::string::npos) << row.id;
  EXPECT_THAT(finding_text(report, "counters_unavailable"), HasSubstr("several kernels"));
}

using SweepWithoutCounters = WithGpu;

TEST_F(SweepWithoutCounters, StillFinishesAndSaysWhatToDo) {
  const Scratch scratch;
  for (const char* name : {"libcupti.so.12", "libcupti.so.13"}) {
    std::filesystem::create_symlink(build_path("standins/cupti/libcupti.so.1"), scratch.path(name));
  }
  const std::string search = scratch.path() + ":" + environment_variable("LD_LIBRARY_PATH").value_or("");
  const Report report = succeed({"sweep", "vecadd", "--size", "1e6,2e6", "--block", "128,256", "--explain"},
                                {{"LD_LIBRARY_PATH", search}});
  expect_all_verified(report.results, 4);
  EXPECT_THAT(diagnosis_codes(report), ::testing::StartsWith("counters_unavailable estimated_work"));
  EXPECT_THAT(finding_text(report, "counters_unavailable"),
              HasSubstr(CUDA_VERSION >= 12060 ? "NVreg_RestrictProfilingToAdminUsers=0" : "12.6"));
}

}  // namespace
}  // namespace cudaprobe::test
