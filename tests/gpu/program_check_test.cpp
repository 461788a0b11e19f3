// Sweeps of the programs in tests/data/programs, each of which once got a wrong answer or none.
#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <list>

#include "fixtures.hpp"
#include "io/files.hpp"
#include "model/device.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

class InProgram : public WithGpu {
 protected:
  void SetUp() override {
    WithGpu::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (find_tool({"nvcc"}).empty()) GTEST_SKIP() << "nvcc is not on PATH";
    build_programs();
  }

  // All at once, and only here, since a machine without a GPU has no use for them.
  static void build_programs() {
    namespace fs = std::filesystem;
    fs::create_directories(build_path("programs"));
    std::list<Running> compilers;
    for (const fs::path& source : fs::directory_iterator(source_path("tests/data/programs"))) {
      const std::string name = source.stem();
      if (name == "heat_edited" ||
          (fs::exists(built(name)) && fs::last_write_time(built(name)) >= fs::last_write_time(source)))
        continue;
      const bool is_rebuilt = name == "macro_block" || name == "shared_constants";
      const char* const flag = name == "child_launch" ? "-rdc=true" : is_rebuilt ? "-lineinfo" : "-lcuda";
      compilers.emplace_back(Words{find_tool({"nvcc"}), "-O2", "-arch=native", flag, source, "-o", built(name)});
    }
    for (Running& compiler : compilers) compiler.finish();
  }

  static std::string built(const std::string& name) { return build_path("programs/" + name); }

  // The first word is one of those programs, or a path.
  static Words command_for(const std::string& flags, const std::string& program) {
    Words arguments = split(flags + " --json --", " ");
    arguments.push_back(program.starts_with('/') ? "" : built(""));
    const Words words = split(program, " ");
    arguments.back() += words.front();
    arguments.insert(arguments.end(), words.begin() + 1, words.end());
    return cudaprobe_command(arguments);
  }

  const ProgramKernel& take(Finished finished, int status) {
    ended = std::move(finished);
    report = ended.report();
    for (const Finding& finding : report.findings) std::cout << finding.code << ": " << finding.message << "\n";
    EXPECT_EQ(ended.status, status) << ended.err;
    const std::vector<ProgramKernel>& kernels = report.program.value().kernels;
    const auto found = std::ranges::find_if(kernels, &ProgramKernel::captured);
    return found == kernels.end() ? kernels.at(0) : *found;
  }

  // The costliest kernel that was captured.
  const ProgramKernel& sweep(const std::string& flags, const std::string& program, int status = 0) {
    return take(Running(command_for(trim("sweep " + flags), program)).finish(), status);
  }

  std::string said(const std::string& code) const { return finding_text(report, code); }

  int64_t count_in_output(const std::string& text) const { return std::ssize(split(ended.err, text)) - 1; }

  // The command that runs this script, or "" where Python lacks these modules.
  std::string python(const std::string& modules, const std::string& script) const {
    const std::string interpreter = find_tool({"python3"});
    const std::string finds =
        "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, '" + modules + "'.split())))";
    if (interpreter.empty() || Running({interpreter, "-c", finds}).finish().status != 0) return "";
    return interpreter + " " + scratch.write("script.py", script);
  }

  Scratch scratch;
  Finished ended;
  Report report;
};

TEST_F(InProgram, AFaultInOneLateLaunchMovesOnToTheNextBest) {
  const ProgramKernel& kernel = sweep("", "late_fault wide");
  EXPECT_THAT(kernel.best.value(), ::testing::MatchesRegex("(224|256) grid=kept"));
  EXPECT_EQ(std::tuple(kernel.launches_checked, kernel.changes_bits), std::tuple(200, false));
  EXPECT_THAT(said("best_block"), HasSubstr("right on 200 of 200 launches, bit for bit"));
  EXPECT_EQ(count_in_output("PASS"), 3);
}

TEST_F(InProgram, ASerialKernelIsToldToBecomeAReduction) {
  sweep("--explain", "serial_kernel");
  if (!said("counters_unavailable").empty()) GTEST_SKIP() << said("counters_unavailable");
  EXPECT_THAT(said("serial"), HasSubstr("Write a reduction"));
  EXPECT_EQ(said("small_grid"), "");
  EXPECT_THAT(said("no_line_information"), HasSubstr("-lineinfo"));
}

TEST_F(InProgram, AWriteIntoAnotherAllocationIsSeenAndUndone) {
  EXPECT_EQ(sweep("--kernel add_up_to_n --block 128,256", "late_fault stray").best, "128");
  EXPECT_EQ(count_in_output("FAIL"), 0);
}

TEST_F(InProgram, ABlockThatWouldWritePastTheLastAllocationIsNotRecommended) {
  EXPECT_EQ(sweep("--kernel add_to_all --block 128,256", "late_fault uneven").best, "128");
  EXPECT_THAT(said("wrong_in_program"), HasSubstr("no bounds test"));
}

TEST_F(InProgram, AFileIsWholeAfterATrialCrashedTheLastRun) {
  const std::string path = scratch.path("verdict.txt");
  EXPECT_EQ(sweep("--block 256", "late_fault trap " + path).best, "32");
  EXPECT_EQ(read_file(path, 100), "PASS\n");
}

TEST_F(InProgram, AKernelInAGraphIsCheckedOnEveryLaunch) {
  for (const std::string mode : {"whole", "updated", "edited"}) {
    const ProgramKernel& kernel = sweep("--kernel add_to_rows --block 128,256", "graphs " + mode);
    EXPECT_EQ(std::tuple(kernel.best, kernel.launches_checked), std::tuple("256 grid=kept", 40)) << mode;
    EXPECT_EQ(count_in_output("FAIL"), 0) << mode;
  }
}

TEST_F(InProgram, AGraphThatCannotRunInPiecesLeavesTheBlockUnproven) {
  EXPECT_EQ(sweep("--kernel add_to_rows --launch 1 --block 256", "graphs with_host_node").best, "1024");
  EXPECT_THAT(said("unproven_block"), HasSubstr("cannot be run in pieces"));
}

TEST_F(InProgram, ATrialThatFaultsEndsTheProgramBeforeItGoesOn) {
  const ProgramKernel& kernel = sweep("--kernel add_to_all --block 128,256", "late_fault trap");
  EXPECT_EQ(std::tuple(kernel.best, kernel.launches_checked), std::tuple("128", 200));
  EXPECT_EQ(std::pair(count_in_output("PASS"), count_in_output("FAIL")), std::pair(2L, 0L));
}

TEST_F(InProgram, CtrlCSweepsWhatWasCapturedAndRecommendsNothing) {
  Running running(command_for("sweep --kernel add_to_all --block 256", "late_fault endless"));
  ASSERT_TRUE(running.wait_for_log("PASS"));
  running.send(SIGINT);
  const ProgramKernel& kernel = take(running.finish(), 128 + SIGINT);
  EXPECT_EQ(std::pair(kernel.best, kernel.unproven),
            std::pair(std::optional<std::string>("32"), std::optional<std::string>("256")));
  EXPECT_THAT(said("unproven_block"), HasSubstr("checked on 1 of"));
}

TEST_F(InProgram, AFrontThatStartsFromOneCellKeepsItsBlock) {
  EXPECT_EQ(sweep("--kernel spread", "frontier").best, "512");
}

TEST_F(InProgram, AFirstLaunchOfZerosDecidesNothing) {
  EXPECT_TRUE(sweep("--launch 1", "starts_at_rest").has_only_own_block);
  EXPECT_EQ(count_in_output("FAIL"), 0);
}

TEST_F(InProgram, RowsThatGrowKeepTheLargestBlock) {
  EXPECT_EQ(sweep("--kernel row_sum --launch 1", "growing_rows").best, "1024");
  EXPECT_EQ(count_in_output("PASS"), 2);
}

TEST_F(InProgram, ASavedCaptureIsCheckedOnItsLaterLaunches) {
  const std::string path = scratch.path("rows.capture");
  ASSERT_EQ(Running(command_for("capture --kernel row_sum -o " + path, "growing_rows")).finish().status, 0);
  EXPECT_EQ(take(sweep_file(path, "--block 128,512"), 0).best, "1024");
  ASSERT_EQ(Running(command_for("capture --kernel add_up_to_n -o " + path, "late_fault stray")).finish().status, 0);
  EXPECT_EQ(take(sweep_file(path, "--block 128"), 0).launches_checked, 4);
  EXPECT_THAT(said("unproven_block"), HasSubstr("4 of the program's 200 launches"));
}

TEST_F(InProgram, EditedSourceIsCheckedOnACapturesLaterLaunches) {
  const std::string path = scratch.path("rows.capture");
  ASSERT_EQ(Running(command_for("capture --kernel row_sum -o " + path, "growing_rows")).finish().status, 0);
  const std::string source = source_path("tests/data/programs/growing_rows.cu");
  EXPECT_EQ(take(sweep_file(source, "--block 1024", {"--from", path}), 0).launches_checked, 4);
  const std::string capped = scratch.write("capped.cu", replace_all(contents_of(source), "< cols ?", "< 100 ?"));
  EXPECT_THAT(expect_no_winner(sweep_file(capped, "--block 1024", {"--from", path}), "output_changed"),
              HasSubstr("on launch 1, but not on launch"));
}

TEST_F(InProgram, ABlockInAMacroIsRebuiltAndItsLineIsNamed) {
  const ProgramKernel& kernel = sweep("", "macro_block");
  EXPECT_THAT(kernel.edit.value(), ::testing::MatchesRegex("set WIDTH to (128|256|512) at .*macro_block.cu:4"));
  EXPECT_GT(kernel.speedup, 2);
  EXPECT_EQ(kernel.launches_checked, 11);
  const auto compiled_in = std::ranges::find(report.findings, "block_compiled_in", &Finding::code);
  ASSERT_NE(compiled_in, report.findings.end());
  EXPECT_THAT(compiled_in->file.value(), ::testing::EndsWith("macro_block.cu"));
  EXPECT_EQ(compiled_in->line, 4);
}

TEST_F(InProgram, ASourceThatGivesAnotherOutputIsNotSwept) {
  const std::string source = contents_of(source_path("tests/data/programs/macro_block.cu"));
  const std::string other = scratch.write("other.cu", replace_all(source, "+ i;", "- i;"));
  const ProgramKernel& kernel = sweep("--source " + other, "macro_block");
  EXPECT_THAT(said("source_differs"), HasSubstr("not the source that was built"));
  EXPECT_EQ(std::tuple(kernel.best, kernel.edit, kernel.may_need_rebuild), std::tuple("32", std::nullopt, true));
}

TEST_F(InProgram, AnEditMustHoldInEveryKernelThatItChanges) {
  sweep("--block 256", "shared_constants");
  std::map<std::string, std::string> edits;
  for (const ProgramKernel& kernel : report.program->kernels) edits[kernel.name] = kernel.edit.value_or("");
  EXPECT_THAT(edits["scale"], HasSubstr("set TILE to 256"));
  EXPECT_EQ(edits["bump"], edits["scale"]);
  EXPECT_EQ(edits["blend"] + edits["number_lanes"], "");
  EXPECT_THAT(ended.out, HasSubstr("also changes number_lanes, which is then wrong"));
  EXPECT_EQ(count_in_output("PASS"), 3);
}

TEST_F(InProgram, AnErrorIsJudgedAgainstTheUpdate) {
  const std::string path = scratch.path("heat.capture");
  ASSERT_EQ(Running(command_for("capture --kernel heat -o " + path, "heat")).finish().status, 0);
  expect_no_winner(sweep_file(source_path("tests/data/programs/heat_edited.cu"), "--block 256", {"--from", path}),
                   "output_changed");
  EXPECT_TRUE(sweep("--kernel heat", "heat").has_only_own_block);
}

TEST_F(InProgram, ABlockThatOverrunsASharedArrayIsNotRecommended) {
  EXPECT_EQ(sweep("--kernel row_sum", "shared_overrun").best, "64");
  if (find_tool({"compute-sanitizer"}).empty()) GTEST_SKIP() << "compute-sanitizer is not on PATH";
  EXPECT_THAT(said("shared_overrun"), HasSubstr("array must grow"));
}

TEST_F(InProgram, AListThatLacksKernelsSaysSoAndGivesNoShare) {
  for (const char* program : {"unfinished", "child_launch"}) {
    take(Running(command_for("capture", program)).finish(), 0);
    EXPECT_NE(said("list_incomplete"), "") << program;
    EXPECT_TRUE(report.program->lacks_kernels) << program;
  }
  EXPECT_FALSE(sweep("--kernel fill --block 256", "child_launch").saved_share);
}

TEST_F(InProgram, AKernelThatOnlyWaitsSavesLittle) {
  if (sm_version(device()) < 90) GTEST_SKIP() << "programmatic dependent launch needs Hopper";
  const ProgramKernel& kernel = sweep("--kernel light", "early_start");
  RecordProperty("saved_share", std::to_string(kernel.saved_share.value()));
  EXPECT_THAT(kernel.saved_share.value(), AllOf(::testing::Gt(0.01), ::testing::Lt(0.08)));
  EXPECT_THAT(said("small_wall_gain"), HasSubstr("cudaprobe profile"));
}

TEST_F(InProgram, TheGainInAGreenContextIsTheOneThatCounts) {
  if (!std::filesystem::exists(built("few_sms"))) GTEST_SKIP() << "green contexts need CUDA 12.4";
  EXPECT_LT(sweep("--kernel polish", "few_sms").speedup.value(), 1.1);
  EXPECT_THAT(said("best_block"), HasSubstr("n the program"));
}

TEST_F(InProgram, WhatOnlyTheFirstRunDoesIsNotRanked) {
  const std::string script =
      scratch.write("run.sh", fmt::format("cd {} && exec {}", scratch.path(), built("first_run_tunes")));
  const ProgramKernel& kernel = sweep("--block 256", "/bin/sh " + script);
  EXPECT_EQ(std::tuple(kernel.name, kernel.best, kernel.share), std::tuple("step", "256", 1.0));
}

TEST_F(InProgram, ThePartOfAnArenaThatAKernelTouchesIsSwept) {
  EXPECT_EQ(sweep("--kernel bump --block 256", "big_arena").best, "256");
}

TEST_F(InProgram, AReplayHasTheProgramsStackLimit) {
  EXPECT_TRUE(sweep("--kernel walk --block 64", "deep_stack").best);
}

TEST_F(InProgram, PointersBeforeAnArrayOrAmidMappingsAreReplayed) {
  EXPECT_EQ(sweep("--kernel back --block 256", "odd_pointers vmm").best, "256");
  EXPECT_EQ(sweep("--kernel fortran --block 256", "odd_pointers fortran").best, "256");
}

TEST_F(InProgram, PartialSumsAreNamedAndThenCheckedByTheirSum) {
  sweep("--kernel partial", "odd_pointers partial");
  EXPECT_THAT(said("only_own_block"), HasSubstr("--check 1=sum"));
  const ProgramKernel& kernel = sweep("--kernel partial --check 1=sum", "odd_pointers partial");
  EXPECT_GT(kernel.speedup, 4);
  EXPECT_TRUE(kernel.changes_bits);
}

TEST_F(InProgram, AnOnlyLaunchThatChangesNothingNeedsAnotherInput) {
  sweep("--kernel descend", "idle_launch", 1);
  EXPECT_THAT(said("no_output"), AllOf(HasSubstr("changed nothing"), HasSubstr("another input")));
}

TEST_F(InProgram, PythonsLibraryKernelsAreLeftAlone) {
  const std::string program = python("torch", R"(import torch
x = torch.rand(2048, 2048, device="cuda")
for _ in range(10): x = torch.softmax(torch.nn.functional.gelu(x @ x), 1)
print("ran", x.sum().item()))");
  if (program.empty()) GTEST_SKIP() << "PyTorch is not installed";
  sweep("", program);
  EXPECT_THAT(said("library_kernels"), HasSubstr("PyTorch and cuBLAS take 100.0%"));
  EXPECT_EQ(count_in_output("ran "), 1);
}

TEST_F(InProgram, PythonsTritonKernelIsTheVersionThatTheTunerChose) {
  const std::string program = python("torch triton", R"(import torch, triton, triton.language as tl
@triton.autotune(configs=[triton.Config({"TILE": 32}, num_warps=1), triton.Config({"TILE": 2048}, num_warps=8)], key=["n"])
@triton.jit
def shift(x, y, n, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(y + at, tl.load(x + at, mask=at < n) + 1.5, mask=at < n)
n = 1 << 24
x = torch.rand(n, device="cuda"); y = torch.empty_like(x)
for _ in range(500): shift[lambda m: (triton.cdiv(n, m["TILE"]),)](x, y, n)
torch.cuda.synchronize())");
  if (program.empty()) GTEST_SKIP() << "Triton is not installed";
  EXPECT_EQ(sweep("--kernel shift", program).geometry.block[0], 256);
  EXPECT_THAT(said("only_own_block"), HasSubstr("num_warps"));
}

TEST_F(InProgram, PythonsJaxIsSweptWithItsDefaults) {
  const std::string program = python("jax", R"(import jax, jax.numpy as jnp, numpy as np
step = jax.jit(lambda v: jnp.tanh(v) * 0.5 + v)
v = jax.device_put(np.linspace(0, 1, 1 << 22, dtype=np.float32))
for _ in range(10): v = step(v)
v.block_until_ready())");
  if (program.empty()) GTEST_SKIP() << "JAX is not installed";
  EXPECT_TRUE(sweep("--kernel fusion", program).best);
}

TEST_F(InProgram, PythonsBf16MayDifferInItsLastBit) {
  const std::string program = python("cupy ml_dtypes", R"py(import cupy as cp, numpy as np, ml_dtypes
source = r'''
#include <cuda_bf16.h>
extern "C" __global__ void centre(const __nv_bfloat16* x, __nv_bfloat16* y, int cols) {
  __shared__ float part[1024];
  const size_t row = (size_t)blockIdx.x * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) { const float v = __bfloat162float(x[row + c]); sum += v * v; }
  part[threadIdx.x] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    __syncthreads();
  }
  const float scale = rsqrtf(part[0] / cols);
  for (int c = threadIdx.x; c < cols; c += blockDim.x) y[row + c] = __float2bfloat16(__bfloat162float(x[row + c]) * scale);
}'''
rows, cols = 1024, 8192
x = np.random.default_rng(1).standard_normal((rows, cols), dtype=np.float32).astype(ml_dtypes.bfloat16)
x = cp.asarray(x.view(np.uint16))
cp.RawKernel(source, "centre")((rows,), (32,), (x, cp.empty_like(x), np.int32(cols)))
cp.cuda.Device().synchronize())py");
  if (program.empty() || find_tool({"compute-sanitizer"}).empty())
    GTEST_SKIP() << "it needs CuPy and compute-sanitizer";
  const ProgramKernel& kernel = sweep("--kernel centre", program);
  EXPECT_THAT(kernel.best.value(), ::testing::MatchesRegex("(128|256|512|1024) grid=kept"));
  EXPECT_TRUE(kernel.changes_bits);
}

}  // namespace
}  // namespace cudaprobe::test
