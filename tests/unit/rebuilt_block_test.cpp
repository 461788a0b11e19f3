// Sweeps of a block that is compiled in, with real builds and scripted replays.
#include "app/catalog.hpp"
#include "compile/toolkit_program.hpp"
#include "judge/live_run.hpp"
#include "scripted_workers.hpp"
#include "support/hand_made_capture.hpp"
#include "support/sweeps.hpp"
#include "tune/params.hpp"
#include "tune/search/file_sweep.hpp"
#include "tune/search/joint_check.hpp"

namespace cudaprobe::test {
namespace {

class RebuiltBlocks : public ::testing::Test {
 protected:
  // The program's code is right at its own block alone. A rebuilt kernel is right unless its row is `wrong`.
  RebuiltBlocks() {
    workers.server.on<PrepareKernelRequest>([](const PrepareKernelRequest& /*request*/) { return true; });
    workers.server.on<ExposeRequest>([](const ExposeRequest& /*request*/) { return false; });
    workers.server.on<TrialRequest>([this](const TrialRequest& request) {
      TrialOutcome outcome{.changed_something = true,
                           .facts = {.outputs = {{.name = "argument 0", .elements = 4096, .written = 4096}}}};
      const auto has = [&](const std::string& part) { return request.id.find(part) != std::string::npos; };
      if (has(wrong) || (!has("TILE=") && !has("block=128x"))) outcome.mismatch = "it differs";
      return outcome;
    });
    workers.seconds_of = [](const Result& row, const CaseGroup& /*group*/) {
      return 1.0 / static_cast<double>(sweep_params(row).block->at(0));
    };
  }

  // Puts the kernel in a header, as the program's line information then says.
  void build(const std::string& flag) {
    scratch.write("tile.h", R"(
#ifndef TILE
#define TILE 64
#endif
extern "C" __global__ void increment(unsigned* x, unsigned n) { x[blockIdx.x * TILE + threadIdx.x] += n > 0; })");
    const std::string source = scratch.write("app.cu", R"(#include "tile.h"
extern "C" __global__ void clear(unsigned* x) { x[blockIdx.x * TILE + threadIdx.x] = 0; }
int main(int n, char**) { clear<<<n / TILE, TILE>>>(nullptr); increment<<<n / TILE, TILE>>>(nullptr, n); })");
    ASSERT_TRUE(run_toolkit_program("nvcc", {"-cubin", "-arch=sm_90", "-lineinfo", flag, source, "-o", cubin},
                                    scratch.path(), 60)
                    .succeeded);
  }

  void sweep() {
    const Capture capture = write_hand_made_capture(scratch.path("x.capture"), nullptr, cubin);
    const LaunchGeometry& shape = capture.geometry;
    FileSweepOptions options;
    options.launch.blocks = parse_block_formulas("256");
    FileSweep file(options, capture, "app", {{{"increment", shape, {shape}}, {"clear", shape, {shape}}}, true});
    report.program = capture.program;
    report.program->wall_seconds = 0.01;
    report.program->kernels.push_back({.name = "clear", .symbol = "clear", .calls = 2});
    const auto measure = [&](Supervisor& supervisor, const DeviceInfo& device) {
      file.run(supervisor, device);
      nomination = file.nomination(supervisor.report(), device).value();
      replayed = supervisor.report();
    };
    run_live({{measure}, DeviceSelection("0"), {}, nullptr, workers.opener()}, probe_criteria(), report);
  }

  // `increment` itself holds in the program.
  Report conclude_with(const CheckOutcome& of_clear) const {
    Report concluded = replayed;
    JointCheck({nomination}).conclude({{2, {}, {{2, false, {}, 2, 0.001}}}, of_clear}, concluded);
    return concluded;
  }

  Scratch scratch;
  std::string cubin = scratch.path("app.cubin");
  std::string wrong = "no row";
  ScriptedWorkers workers;
  Report report;
  Report replayed;
  Nomination nomination;
};

TEST_F(RebuiltBlocks, AnEditIsRecommendedOnlyIfEveryKernelThatItChangesHolds) {
  build("-DTILE=128");
  sweep();
  EXPECT_THAT(finding_text(report, "block_compiled_in"), HasSubstr("gives the program's machine code"));
  EXPECT_EQ(statuses_of(report), "ok skipped skipped ok");
  const std::vector<WantedCheck> checks = JointCheck({nomination}).checks();
  ASSERT_EQ(checks.size(), 2U);
  for (const WantedCheck& check : checks) {
    EXPECT_EQ(check.candidates.at(0).geometry, (LaunchGeometry{{16, 1, 1}, {256, 1, 1}}));
    EXPECT_EQ(check.candidates.at(0).rebuilt.value().symbol, check.symbol);
  }

  const Report held = conclude_with({2, {}, {{2, false, {}, 1, 0}}});
  EXPECT_THAT(held.program->kernels[0].edit.value(), AllOf(HasSubstr("set TILE to 256 at"), HasSubstr("tile.h:3")));
  EXPECT_THAT(finding_text(held, "best_block"), HasSubstr("also changes clear, which stayed right"));
  const std::vector<std::pair<CheckOutcome, std::string>> others{
      {{2, {}, {{.failure = CheckFailure{.launch = 2}}}}, "only_own_block"},
      {{2, "it cannot be checked", {{}}}, "unproven_block"},
      {{2, {}, {{2, false, {}, 0.5, -0.002}}}, "best_block"}};
  for (const auto& [outcome, code] : others) {
    const Report refused = conclude_with(outcome);
    EXPECT_FALSE(refused.program->kernels[0].edit) << code;
    EXPECT_EQ(refused.program->kernels[0].best, "128");
    EXPECT_THAT(finding_text(refused, code), ::testing::ContainsRegex("changes clear|costs other kernels"));
  }
}

TEST_F(RebuiltBlocks, ASourceThatDoesNotGiveTheProgramsOutputIsLeftAlone) {
  build("-DTILE=128");
  scratch.write("tile.h", replace_all(contents_of(scratch.path("tile.h")), "+=", "-="));
  wrong = "TILE=128";
  sweep();
  EXPECT_THAT(finding_text(report, "source_differs"), HasSubstr("not the source that was built"));
  EXPECT_THAT(nomination.ids, IsEmpty());
}

TEST_F(RebuiltBlocks, WithoutLineInformationItSaysWhatToPass) {
  cubin = build_path("tests/increment.cubin");
  sweep();
  EXPECT_THAT(finding_text(report, "source_not_found"), AllOf(HasSubstr("-lineinfo"), HasSubstr("--source")));
  EXPECT_TRUE(report.program->kernels[0].may_need_rebuild);
}

}  // namespace
}  // namespace cudaprobe::test
