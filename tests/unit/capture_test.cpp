// Kernel lists, capture files and replays, on hand-made logs and captures and with scripted replies.
#include "app/catalog.hpp"
#include "judge/live_run.hpp"
#include "launch/address_ranges.hpp"
#include "launch/captured_inputs.hpp"
#include "program/kernel_list.hpp"
#include "render/formats/formats.hpp"
#include "render/sections.hpp"
#include "scripted_workers.hpp"
#include "support/hand_made_capture.hpp"
#include "support/hand_made_trace.hpp"
#include "support/sweeps.hpp"
#include "tune/ranking.hpp"
#include "tune/search/capture_plan.hpp"
#include "tune/search/file_sweep.hpp"

namespace cudaprobe::test {
namespace {

TEST(KernelLists, TheTypicalLaunchIsOfTheCostliestGeometryAndDuration) {
  const Scratch scratch;
  HandMadeTrace first(scratch.path());
  first.launch("_Z4stepPf", 1, 100, 0.25);
  first.launch("_Z4stepPf", 64, 1, 0.125);
  first.launch("_Z4stepPf", 64, 10, 0.1875);
  HandMadeTrace(scratch.path()).launch("graphed", 2, 7, 0.4375, true);
  const KernelList list(read_traces(scratch.path()));
  const ProgramRun run = list.describe();
  const ProgramKernel& step = run.kernels.at(0);
  EXPECT_EQ(std::tuple(step.name, step.calls, step.launch, step.geometry.grid[0]), std::tuple("step", 111, 102, 64));
  EXPECT_NEAR(step.share, 0.5625, 1e-12);
  EXPECT_NEAR(step.shape_share, 0.3125, 1e-12);
  EXPECT_EQ(list.typical_launch("_Z4stepPf").value().number, 2);
  EXPECT_EQ(run.kernels.at(1).calls_in_graphs, 7);
  EXPECT_TRUE(list.typical_launch("graphed").value().is_in_graph);
  EXPECT_FALSE(list.find_gap());
}

TEST(KernelLists, LaunchesThatWereNotTimedAreOwnedUpTo) {
  const Scratch scratch;
  HandMadeTrace trace(scratch.path());
  trace.launch("k", 1, 2, 1);
  trace.writer.header().launches = 5;
  EXPECT_THAT(KernelList(read_traces(scratch.path())).find_gap().value().message, HasSubstr("lacks 3"));
  trace.writer.header() = {.launches = 2};
  EXPECT_THAT(KernelList(read_traces(scratch.path())).find_gap().value().message, HasSubstr("may be missing"));
}

TEST(KernelLists, APatternNamesAKernelWhollyOrInPart) {
  const std::string symbol = "_ZN3ops5scaleIfLi4EEEvPT_";
  for (const char* whole : {"scale", "ops::scale<float,4>", "ops::scale<float, 4>", symbol.c_str()}) {
    EXPECT_EQ(match_kernel(whole, symbol), NameMatch::whole) << whole;
  }
  for (const char* part : {"cal", "s*<float", "scale<fl..."})
    EXPECT_EQ(match_kernel(part, symbol), NameMatch::part) << part;
  EXPECT_EQ(match_kernel("scale<double", symbol), NameMatch::none);
}

TEST(CaptureFiles, MemoryAfterTheLaunchIsTheChangesOverWhatWasThere) {
  const SavedMemory memory{.bytes = 100, .offset = 5000, .changes = {{10, 20, 6000}, {90, 10, 7000}}};
  EXPECT_EQ(to_json(pieces_after(memory, 20, 75)),
            to_json(std::vector<FilePiece>{{0, 10, 6010}, {10, 60, 5030}, {70, 5, 7000}}));
}

TEST(CaptureFiles, NeighboursShareAMappingAndItsReservation) {
  constexpr int64_t mib = 1 << 20;
  const std::vector<AddressRange> used{{70 * mib, 71 * mib}, {66 * mib, 67 * mib}, {200 * mib, 201 * mib}};
  EXPECT_THAT(ranges_to_map(used), ElementsAre(AddressRange{64 * mib, 72 * mib}, AddressRange{198 * mib, 202 * mib}));
  EXPECT_THAT(ranges_to_reserve(ranges_to_map(used)),
              ElementsAre(AddressRange{64 * mib, 96 * mib}, AddressRange{192 * mib, 224 * mib}));
}

TEST(CaptureFiles, OnlyPlainFloatsAreComparedWithATolerance) {
  const auto guess = []<class T>(std::vector<T> values) {
    return guess_element_type({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  };
  EXPECT_EQ(guess(std::vector{0.5F, -3.25F, 0.0F, 1e3F}), ElementType::f32);
  EXPECT_EQ(guess(std::vector{1.0, 2.0, 3.0, 4.0}), ElementType::f64);
  EXPECT_EQ(guess(std::vector{1, 2, 300, 70000}), ElementType::u32);
  std::vector<float> thirds(100);
  for (size_t i = 0; i < thirds.size(); ++i) thirds[i] = static_cast<float>(i) / 3;
  EXPECT_EQ(guess(thirds), ElementType::f32);
  // 1, -2.5, 0.3 and 7, as bf16 and as f16.
  EXPECT_EQ(guess(std::vector<uint16_t>{0x3F80, 0xC020, 0x3E9A, 0x40E0}), ElementType::bf16);
  EXPECT_EQ(guess(std::vector<uint16_t>{0x3C00, 0xC100, 0x34CD, 0x4700}), ElementType::f16);
}

TEST(CaptureSearch, EachBlockHasItsGridAndSharedMemoryScaledAndKept) {
  const Capture capture{.geometry = {{10, 1, 1}, {96, 1, 1}, 384}, .cluster = Dim3{2, 1, 1}};
  std::vector<std::array<int64_t, 3>> launches;
  for (const Configuration& one : plan_capture_search(capture, {.launch = {parse_block_formulas("96,192")}}, {})) {
    launches.push_back({one.shape.block[0], one.shape.grid[0], one.shape.dynamic_shared_bytes});
  }
  EXPECT_EQ(launches,
            (decltype(launches){{96, 10, 384}, {192, 6, 384}, {192, 6, 768}, {192, 10, 384}, {192, 10, 768}}));
}

// The program's block is 128, and takes 2 ms.
class ScriptedReplay : public ::testing::Test {
 protected:
  ScriptedReplay() {
    workers.server.on<PrepareKernelRequest>([this](const PrepareKernelRequest& request) {
      spec = request.spec;
      return true;
    });
    workers.server.on<ExposeRequest>(always(false));
    workers.server.on<TrialRequest>([this](const TrialRequest& request) {
      const LaunchConfiguration& launch = spec.configurations.at(request.id);
      if (launch.geometry.block[0] > largest_sound_block) throw ScriptedWorkers::Death{};
      TrialOutcome outcome{.changed_something = true};
      outcome.facts.outputs = {{.name = "argument 0", .elements = 4096}};
      outcome.facts.outputs[0].written =
          std::min<int64_t>(4096, launch.geometry.block[0] * request.grid.value_or(launch.geometry.grid)[0]);
      if (launch.geometry.block[0] < smallest_sound_block || outcome.facts.outputs[0].written < 4096)
        outcome.mismatch = "it differs";
      return outcome;
    });
    workers.seconds_of = [this](const Result& result, const CaseGroup&) {
      return configuration_label(result) == "512" ? seconds_at_512 : 2e-3;
    };
  }

  // As a table.
  std::string sweep() {
    const std::string path = write_hand_made_capture(scratch.path("hand-made.capture")).path;
    if (has_later_launch) {
      Capture first = open_capture(path);
      add_later_launch(first, write_hand_made_capture(scratch.path("later"), [](Capture& later) { later.launch = 2; }));
      finish_capture(path, first);
    }
    FileSweep file({.path = path});
    run_live({.measurements = {[&](Supervisor& on, const DeviceInfo& device) {
                file.run(on, device);
                if (after_replay) after_replay(file, device);
              }},
              .devices = DeviceSelection("0"),
              .open_channel = workers.opener()},
             probe_criteria(), report);
    return format_named("table").render({report}, {probe_views()});
  }

  const ProgramKernel& kernel() const { return report.program.value().kernels.at(0); }

  Scratch scratch;
  ScriptedWorkers workers;
  std::function<void(const FileSweep&, const DeviceInfo&)> after_replay;
  LaunchSpec spec;
  Report report;
  int64_t smallest_sound_block = 32;
  int64_t largest_sound_block = 1024;
  double seconds_at_512 = 1e-3;
  bool has_later_launch = false;
};

TEST_F(ScriptedReplay, EndsWithTheGainAndItsWorthToTheProgram) {
  EXPECT_THAT(sweep(), ::testing::ContainsRegex("increment +128 +512 +2.00x +25.0% +-\n.*\n.*right on the 1 launch "
                                                "that was checked, of 2.\n\nTry block 512[^\n]*\n$"));
  EXPECT_EQ(std::tuple(kernel().best, kernel().speedup, kernel().saved_share), std::tuple("512", 2.0, 0.25));
}

TEST(ProgramVerdict, PointsToTheSlowLineWhenNoBlockHelps) {
  ProgramRun program;
  ProgramKernel& kernel = program.kernels.emplace_back();
  kernel.name = kernel.sweep.emplace("blur");
  kernel.best = "256";
  EXPECT_EQ(program_verdict(program, {}).value().text, "Keep block 256 for blur: none proved faster.");
  const Finding slow_line{.file = "/src/blur.cu", .line = 14, .line_text = "sum += in[8 * i];"};
  EXPECT_EQ(program_verdict(program, {slow_line}).value().text,
            "No other block proved faster. Look at blur.cu:14 first.");
}

TEST_F(ScriptedReplay, ALaterLaunchCountsAsChecked) {
  has_later_launch = true;
  EXPECT_THAT(sweep(), HasSubstr("right on 2 of 2 launches"));
  const Capture later = open_capture(scratch.path("hand-made.capture")).later_launches.at(0);
  EXPECT_GT(later.cubin.offset, 2 * capture_header_bytes);
  EXPECT_EQ(read_piece(later.path, later.allocations.at(0).changes.at(0)).substr(4, 2), std::string("\x08\0", 2));
}

TEST_F(ScriptedReplay, ABlockThatFailsOnALaterLaunchIsNotRanked) {
  has_later_launch = true;
  workers.server.on<PrepareKernelRequest>([this](const PrepareKernelRequest& request) {
    spec = request.spec;
    largest_sound_block = request.name == "increment" ? 1024 : 480;
    return true;
  });
  EXPECT_THAT(sweep(), AllOf(HasSubstr("wrong on launch 2"), ::testing::ContainsRegex("increment +128 +keep it")));
}

// Hand-made outcomes of the check in the program, for the two blocks that beat the program's.
class ScriptedNomination : public ScriptedReplay {
 protected:
  std::string conclude(const CandidateOutcome& at_512, const CandidateOutcome& at_256,
                       std::optional<std::string> obstacle = std::nullopt) {
    workers.seconds_of = [](const Result& result, const CaseGroup&) {
      return configuration_label(result) == "512" ? 1e-3 : configuration_label(result) == "256" ? 1.5e-3 : 2e-3;
    };
    after_replay = [&](const FileSweep& file, const DeviceInfo& device) {
      report.program->wall_seconds = 1;
      conclude_nomination(file.nomination(report, device).value(), {2, obstacle, {at_512, at_256}}, report);
    };
    return sweep();
  }

  CandidateOutcome held{.launches_right = 2, .speedup = 1.25, .saved_seconds = 0.0004};
  CandidateOutcome wrong{
      .launches_right = 1, .failure = CheckFailure{.launch = 2, .reason = "it differs"}, .speedup = 2};
};

TEST_F(ScriptedNomination, TheNextBestIsRecommendedWithItsGainInTheProgram) {
  EXPECT_THAT(conclude(wrong, held), ::testing::ContainsRegex("increment +128 +256 +1.25x +10.0% +0.0%"));
  EXPECT_THAT(finding_text(report, "best_block"), AllOf(HasSubstr("Use block 256"), HasSubstr("right on 2 of 2")));
  EXPECT_EQ(std::ranges::count(report.findings, "best_block", &Finding::code), 1);
  EXPECT_THAT(finding_text(report, "small_wall_gain"), HasSubstr("profile"));
  EXPECT_FALSE(is_measured(result_with_id(report, "sweep/increment/block=512x1x1/size=4096")));
}

TEST_F(ScriptedNomination, NoBlockIsRecommendedIfAllAreWrong) {
  EXPECT_THAT(conclude(wrong, wrong), AllOf(HasSubstr("no other is right"), Not(HasSubstr("Use block"))));
}

TEST_F(ScriptedNomination, NorIfTheCheckWasNotFinished) {
  EXPECT_THAT(conclude(held, held, "it was stopped"), AllOf(HasSubstr("unproven"), Not(HasSubstr("Use block"))));
  EXPECT_EQ(std::tuple(kernel().best, kernel().unproven), std::tuple("128", "512"));
}

TEST_F(ScriptedNomination, NorIfTheGainDoesNotHoldThere) {
  held.speedup = 0.95;
  EXPECT_THAT(conclude(held, held), ::testing::ContainsRegex("increment +128 +keep it +none"));
}

TEST_F(ScriptedNomination, NorIfItIsNanosecondsOnTwoLaunches) {
  held.saved_seconds = 80e-9;
  EXPECT_THAT(conclude(held, held), ::testing::ContainsRegex("increment +128 +keep it +none"));
}

TEST_F(ScriptedReplay, ATieKeepsTheProgramsBlock) {
  seconds_at_512 = 1.99e-3;
  EXPECT_THAT(sweep(), ::testing::ContainsRegex("increment +128 +keep it +none"));
  EXPECT_EQ(kernel().saved_share, 0);
}

TEST_F(ScriptedReplay, AKernelOfOneBlockCostsFewWorkersAndShowsNoCrash) {
  smallest_sound_block = largest_sound_block = 128;
  EXPECT_THAT(sweep(), AllOf(HasSubstr("right only at its own block, 128"), Not(HasSubstr("crashed"))));
  EXPECT_LE(workers.started, 3);
  EXPECT_TRUE(kernel().has_only_own_block);
}

TEST_F(ScriptedReplay, FewerBlocksDoNotPassBecauseTheLastRowsArePadding) {
  // A block for each of 32 rows, of which 8 hold anything.
  workers.server.on<TrialRequest>([this](const TrialRequest& request) {
    const int64_t rows =
        std::min<int64_t>(8, request.grid.value_or(spec.configurations.at(request.id).geometry.grid)[0]);
    TrialOutcome outcome{.changed_something = true};
    outcome.facts.outputs = {{.name = "argument 0", .elements = 4096, .written = 128 * rows}};
    if (rows < 8) outcome.mismatch = "it differs";
    return outcome;
  });
  EXPECT_THAT(sweep(), AllOf(HasSubstr("512 grid=kept"), ::testing::ContainsRegex("increment +128 +keep it")));
}

TEST_F(ScriptedReplay, NothingIsRankedUnlessTheOriginalReproduces) {
  smallest_sound_block = 256;
  EXPECT_THAT(sweep(), ::testing::ContainsRegex("increment +128 +no winner"));
  EXPECT_TRUE(lacks_winner(report));
  EXPECT_EQ(statuses_of(report), "wrong_result");
}

TEST_F(ScriptedReplay, NorIfItFailsOnlyWhenItIsTimed) {
  workers.amend = [](Result& result) {
    if (result.original) set_failure(result, Status::wrong_result, "it differs");
  };
  sweep();
  EXPECT_NE(finding_text(report, "not_reproduced"), "");
  EXPECT_TRUE(std::ranges::none_of(report.results, is_measured));
  EXPECT_FALSE(kernel().best);
}

}  // namespace
}  // namespace cudaprobe::test
