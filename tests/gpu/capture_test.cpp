// Captures of a real program, which is tests/programs/captured_program.cu.
#include <fmt/format.h>

#include <filesystem>

#include "fixtures.hpp"
#include "support/sweeps.hpp"
#include "tune/params.hpp"

namespace cudaprobe::test {
namespace {

class Captures : public WithGpu {
 protected:
  static Words program(const std::string& scenario, int64_t block = 256) {
    return {build_path("captured_program"), scenario, std::to_string(block)};
  }

  // Nothing may stay in the temporary folder.
  Finished run(const std::string& flags, const Words& command) const {
    Words arguments = split(flags + " --json --", " ");
    arguments.insert(arguments.end(), command.begin(), command.end());
    const Scratch temporary;
    Finished finished = run_cudaprobe(arguments, {{"TMPDIR", temporary.path()}});
    EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
    return finished;
  }

  static const ProgramKernel& kernel_in(const Report& report, const std::string& name) {
    const std::vector<ProgramKernel>& kernels = report.program.value().kernels;
    return kernels.at(std::ranges::find(kernels, name, &ProgramKernel::name) - kernels.begin());
  }

  static std::vector<std::string> timed_launches(const Report& report) {
    std::vector<std::string> labels;
    for (const Result& result : report.results) {
      if (!is_measured(result)) continue;
      expect_verified(result);
      labels.push_back(std::to_string(sweep_params(result).block->at(0)));
      for (const char* key : {"grid", "shared"}) {
        if (const auto value = find_param<std::string>(result.params, key)) labels.back() += " " + *value;
      }
    }
    return labels;
  }

  // The program computes what it does alone, and its own launch and some other give its output.
  Report expect_swept(const std::string& scenario, const std::string& kernel, const std::string& flags = "") const {
    SCOPED_TRACE(scenario);
    const Finished swept = run(trim("sweep --kernel " + kernel + " " + flags), program(scenario));
    EXPECT_EQ(swept.status, 0) << swept.err << compact_json(to_json(swept.report().findings));
    const Finished alone = Running(program(scenario)).finish();
    EXPECT_THAT(alone.out, HasSubstr("checksum"));
    EXPECT_THAT(swept.err, HasSubstr(alone.out));
    Report report = swept.report();
    EXPECT_EQ(
        std::ranges::count_if(report.results, [](const Result& one) { return one.original && one.verified == true; }),
        1);
    EXPECT_GT(timed_launches(report).size(), 1U);
    EXPECT_TRUE(kernel_in(report, kernel).best);
    return report;
  }

  std::string refusal(const std::string& scenario, const std::string& flags) const {
    const Finished swept = run("sweep " + flags, program(scenario));
    EXPECT_EQ(swept.status, 4) << swept.err;
    EXPECT_THAT(swept.err, AllOf(HasSubstr("checksum"), HasSubstr(Running(program(scenario)).finish().out)));
    return finding_text(swept.report(), "not_captured");
  }

  Scratch scratch;
};

TEST_F(Captures, ListsKernelsByTheirTime) {
  const Finished listed = run("capture", program("in-place", 64));
  ASSERT_EQ(listed.status, 0) << listed.err;
  const ProgramRun program = listed.report().program.value();
  ASSERT_EQ(program.kernels.size(), 2U);
  const ProgramKernel& saxpy = program.kernels[0];
  EXPECT_EQ(std::tuple(saxpy.name, saxpy.calls, saxpy.geometry.block, saxpy.geometry.grid),
            std::tuple("saxpy", 5, Dim3{64, 1, 1}, Dim3{65536, 1, 1}));
  EXPECT_NEAR(saxpy.share + program.kernels[1].share, 1, 1e-9);
  EXPECT_THAT(listed.report().findings, IsEmpty());
}

TEST_F(Captures, ReplaysAStructWithPointersIntoOneAllocation) { expect_swept("struct", "through_struct"); }
TEST_F(Captures, FollowsPointersInDeviceMemory) { expect_swept("stored", "through_table"); }
TEST_F(Captures, HoldsOtherThreadsAndStreamsBack) { expect_swept("threads", "saxpy", "--launch 100"); }
TEST_F(Captures, ReplaysStreamOrderedMemory) { expect_swept("pool", "square"); }
TEST_F(Captures, ReplaysACooperativeLaunch) { expect_swept("cooperative", "rotate_in_place"); }

TEST_F(Captures, ReplaysTheModulesVariables) {
  const Report report = expect_swept("variables", "weigh", "--launch 2");
  const auto original =
      std::ranges::find_if(report.results, [](const Result& one) { return one.original.has_value(); });
  ASSERT_NE(original, report.results.end());
  EXPECT_EQ(original->trial.value().outputs.back().name, "::positives");
}

TEST_F(Captures, AKernelOnManagedMemoryIsCheckedInTheProgram) {
  const Finished swept = run("sweep --kernel square --block 256", {build_path("captured_program"), "managed", "32"});
  EXPECT_EQ(kernel_in(swept.report(), "square").launches_checked, 1) << swept.err;
}

TEST_F(Captures, WarnsThatManagedMemoryIsReplayedOnTheDevice) {
  EXPECT_NE(finding_text(expect_swept("managed", "square"), "managed_memory"), "");
}

TEST_F(Captures, ALaunchThatDoesLessDoesNotPassOnTheOutputOfAnEarlierOne) {
  const auto timed = timed_launches(expect_swept("repeated", "square", "--launch 3"));
  EXPECT_THAT(timed, AllOf(Contains("128"), Contains("512 kept"), Not(Contains("128 kept"))));
}

TEST_F(Captures, ABlockForEachRowKeepsItsGridAndScalesItsSharedMemory) {
  const auto timed = timed_launches(expect_swept("rows", "sum_rows"));
  EXPECT_THAT(timed, AllOf(Contains("128 kept scaled"), Contains("512 kept scaled")));
  for (const std::string& label : timed) {
    EXPECT_THAT(label, ::testing::MatchesRegex("256|(32|64|128) kept|(32|64|128|512|1024) kept scaled"));
  }
}

TEST_F(Captures, FewerBlocksDoNotPassOnPadding) {
  const auto timed = timed_launches(expect_swept("padded", "double_rows"));
  EXPECT_THAT(timed, AllOf(Contains("512 kept"), Not(Contains("512")), Not(Contains("384"))));
}

TEST_F(Captures, AnOutputThatWasAlreadyRightMustBeWrittenAgain) {
  const std::string path = scratch.path("two.capture");
  ASSERT_EQ(run("capture --kernel add_and_square --launch 2 -o " + path, program("two-outputs")).status, 0);
  const std::string source = scratch.write("edited.cu", R"(
    __global__ void add_and_square(const float* x, float* sums, float* squares, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) sums[i] += x[i];
    })");
  expect_no_winner(sweep_file(source, "--block 256", {"--from", path}), "output_changed");
}

TEST_F(Captures, AKernelThatWaitsForLaterWorkDoesNotHangTheProgram) {
  EXPECT_THAT(refusal("waiting", "--kernel await_flag"), HasSubstr("still running after 10 s"));
}

TEST_F(Captures, AKernelOfOneBlockSaysJustThat) {
  const Finished swept = run("sweep --kernel reverse_tiles --launch 2", program("tiles"));
  EXPECT_EQ(swept.status, 0) << swept.err;
  const Report report = swept.report();
  EXPECT_THAT(timed_launches(report), ElementsAre("128"));
  EXPECT_THAT(finding_text(report, "only_own_block"), HasSubstr("only at its own block, 128"));
  EXPECT_TRUE(std::ranges::none_of(report.results, [](const Result& one) { return is_failure(one.status); }));
}

TEST_F(Captures, RanksNothingWhenTheProgramsOutputDoesNotComeAgain) {
  expect_no_winner(run("sweep --kernel read_clock", program("clock")), "not_reproduced");
}

TEST_F(Captures, NamesWhatCannotBeReplayed) {
  EXPECT_THAT(refusal("texture", "--kernel sample"), HasSubstr("argument 0 is a texture"));
  EXPECT_THAT(refusal("pinned", "--kernel square"), HasSubstr("argument 0 points to pinned host memory"));
  EXPECT_THAT(refusal("in-place", "--kernel saxpy --max-size 20MiB"), HasSubstr("32.0 MiB of GPU memory"));
  EXPECT_THAT(refusal("in-place", "--kernel saxpy --launch 6"), HasSubstr("it had 5 in all"));
}

TEST_F(Captures, SweepsTheCostliestKernelsOfAChildProcessInThreeRuns) {
  const Finished swept = run("sweep", {"sh", "-c", "\"$0\" in-place; true", build_path("captured_program")});
  ASSERT_EQ(swept.status, 0) << swept.err;
  EXPECT_LT(swept.err.find("will run up to three times"), swept.err.find("checksum"));
  for (const char* name : {"saxpy", "fill"}) EXPECT_TRUE(kernel_in(swept.report(), name).best) << name;
}

TEST_F(Captures, KeepsTheCaptureOfAProgramThatDies) {
  const std::string path = scratch.path("square.capture");
  const Finished saved = run("capture --kernel square -o " + path, program("abort"));
  EXPECT_EQ(saved.status, 4);
  EXPECT_THAT(finding_text(saved.report(), "program_failed"), HasSubstr("signal 6"));
  EXPECT_THAT(timed_launches(succeed({"sweep", path, "--block", "128"})), ElementsAre("256", "128"));
}

TEST_F(Captures, ASavedLaunchGatesAndJudgesEditedSource) {
  const std::string path = scratch.path("saxpy.capture");
  ASSERT_EQ(run("capture -o " + path, program("in-place")).status, 0);
  namespace fs = std::filesystem;
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const std::string baseline = scratch.path("baseline.json");
  succeed({"sweep", path, "-o", baseline});
  EXPECT_GT(succeed({"sweep", path, "--baseline", baseline, "--tolerance", "100%"}).comparison.value().rows.size(), 5U);

  const std::string source = scratch.write("edited.cu", R"(
    __global__ void saxpy(float a, const float* x, float* y, int n) {
      const int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
      for (int k = 0, i = first; k < ITEMS && i < n; ++k, i += blockDim.x) y[i] += SIGN * a * x[i];
    })");
  const Words edited{"--from", path, "-DITEMS=1,4", "--block", "256", "--grid", "cdiv(n, ITEMS*blockDim.x)"};
  const Finished right = sweep_file(source, "-DSIGN=1", edited);
  ASSERT_EQ(right.status, 0) << right.err;
  EXPECT_EQ(statuses_of(right.report()), "ok ok ok");
  EXPECT_THAT(finding_text(right.report(), "speedup"), AllOf(HasSubstr("the program"), HasSubstr("outputs agree")));
  expect_no_winner(sweep_file(source, "-DSIGN=-1", edited), "output_changed");
}

TEST_F(Captures, TheNamedBlockMakesTheProgramAsMuchFasterAsPredicted) {
  const Finished swept = run("sweep --kernel saxpy", program("large", 32));
  ASSERT_EQ(swept.status, 0) << swept.err;
  const ProgramKernel saxpy = kernel_in(swept.report(), "saxpy");
  const auto milliseconds = [](int64_t block) {
    return std::stod(split(Running(program("large", block)).finish().err, " ").at(1));
  };
  const double real = milliseconds(32) / milliseconds(std::stoll(saxpy.best.value()));
  RecordProperty("speedups", fmt::format("{} predicted, {} real", saxpy.speedup.value(), real));
  EXPECT_GT(real, 1.2);
  EXPECT_NEAR(saxpy.speedup.value() / real, 1, 0.1);
}

}  // namespace
}  // namespace cudaprobe::test
