// The parts of the check in the program that need no GPU, on hand-made traces.
#include <gmock/gmock.h>

#include <cmath>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/rounding.hpp"
#include "inject/check_budget.hpp"
#include "inject/graph_steps.hpp"
#include "inject/work_gate.hpp"
#include "program/check_outcome.hpp"
#include "support/hand_made_trace.hpp"
#include "support/paths.hpp"
#include "tune/verify/bounds_check.hpp"

namespace cudaprobe::test {
namespace {

LaunchGeometry row_of(int64_t blocks, int64_t threads, int64_t shared_bytes = 0) {
  return {{blocks, 1, 1}, {threads, 1, 1}, shared_bytes};
}

// The launches that are checked, of 1000. Launch 777 has a shape of its own, and 555 arguments of its own.
std::vector<int64_t> checked_when_each_costs(double seconds) {
  CheckBudget budget(3, 1000);
  std::vector<int64_t> checked;
  for (int64_t launch = 1; launch <= 1000; ++launch) {
    if (!budget.admits(launch, row_of(launch == 777 ? 9 : 8, 32), launch == 555 ? 1 : 0)) continue;
    budget.spend(seconds);
    checked.push_back(launch);
  }
  return checked;
}

TEST(CheckBudgets, EveryLaunchIsCheckedIfThereIsTime) { EXPECT_EQ(checked_when_each_costs(0.0029).size(), 1000U); }

TEST(CheckBudgets, BeyondThatChecksAreSpreadOverTheRunItsShapesAndItsArguments) {
  const std::vector<int64_t> checked = checked_when_each_costs(0.1);
  EXPECT_LE(checked.size(), 34U);
  EXPECT_THAT(checked, ::testing::IsSupersetOf({1, 555, 777, 1000}));
  for (size_t i = 1; i < checked.size(); ++i) EXPECT_LE(checked[i] - checked[i - 1], 45);
}

TEST(WantedChecks, ACandidateFollowsTheShapeOfEachLaunch) {
  const WantedCheck check{.captured = row_of(8, 32, 128)};
  const LaunchGeometry own = row_of(9, 32, 64);
  EXPECT_EQ(check.geometry_of({row_of(2, 128, 512), true, true}, own, {2, 1, 1}), row_of(4, 128, 256));
  EXPECT_EQ(check.geometry_of({row_of(8, 128, 128), false, false}, own, {1, 1, 1}), row_of(9, 128, 64));
  EXPECT_FALSE(check.applies_to(row_of(8, 64, 128)));
}

TEST(WantedChecks, FurtherThreadsNeedABoundsTestAlongTheirAxis) {
  WantedCheck check{.captured = {{8, 8, 1}, {16, 16, 1}}};
  const CandidateLaunch wide{{{2, 8, 1}, {64, 16, 1}}};
  const auto is_unsafe = [&](const CandidateLaunch& candidate, const Dim3& grid) {
    return check.starts_unbounded_threads(candidate, {grid, check.captured.block}, {1, 1, 1});
  };
  EXPECT_FALSE(is_unsafe(wide, {4, 3, 1}));
  EXPECT_TRUE(is_unsafe(wide, {5, 3, 1}));
  EXPECT_FALSE(is_unsafe({wide.geometry, false}, {5, 3, 1}));
  check.bounded_axes = {1};
  EXPECT_TRUE(is_unsafe(wide, {5, 3, 1}));
  check.bounded_axes = {0};
  EXPECT_FALSE(is_unsafe(wide, {5, 3, 1}));
}

TEST(WorkGates, AGraphThatBeginsWhileTheGateIsAwaitedIsNotSpoilt) {
  WorkGate gate;
  gate.begin_work();
  std::thread recorder([&] {
    gate.graph_begins();
    gate.end_work();
  });
  EXPECT_FALSE(gate.hold());
  recorder.join();
  gate.graph_ends();
  EXPECT_TRUE(gate.hold());
}

TEST(GraphOrder, ANodeComesAfterThoseItDependsOn) {
  EXPECT_THAT(topological_order(5, {{3, 0}, {0, 1}, {3, 2}, {2, 1}}), ::testing::ElementsAre(3, 0, 2, 1, 4));
}

// A hand-made graph of five nodes, of which the program has switched off the second.
class SteppedGraph : public ::testing::Test {
 protected:
  void launch() {
    if (refuses_launch) throw std::runtime_error("refused");
    for (size_t node = 0; node < is_on.size(); ++node) ran += is_on[node] ? std::to_string(node) : "";
    ran += " ";
  }
  void finish_and_launch_again() {
    steps.leave_the_rest();
    launch();
    steps.restore();
    launch();
  }

  std::vector<bool> is_on{true, false, true, true, true};
  GraphSteps steps{is_on, [this](size_t node, bool on) { is_on.at(node) = on; }, [this] { launch(); }};
  std::string ran;
  bool refuses_launch = false;
};

TEST_F(SteppedGraph, EachNodeRunsOnceAndTheNextLaunchIsWhole) {
  for (const size_t end : {0, 2, 3, 3}) steps.run_before(end);
  finish_and_launch_again();
  EXPECT_EQ(ran, "0 2 34 0234 ");
}

TEST_F(SteppedGraph, APieceThatIsRefusedIsLeftToTheProgram) {
  steps.run_before(1);
  refuses_launch = true;
  EXPECT_THROW(steps.run_before(4), std::runtime_error);
  refuses_launch = false;
  finish_and_launch_again();
  EXPECT_EQ(ran, "0 234 0234 ");
}

TEST(Rounding, TheToleranceShrinksWithTheUpdateDownToTheLastPlace) {
  // Of one value, as the GPU would compare it.
  const auto judge = [](double input, double wanted, double output, bool judges_update) {
    return judge_agreement({.format = format_of(ElementType::f32)}, {1.2e-4, judges_update, {{&input, 1}}},
                           [&](const ComparedArrays& arrays) {
                             const double error = std::abs(output - wanted);
                             return ComparisonSums{.differing = error > 0 ? 1U : 0U,
                                                   .beyond_tolerance = error > arrays.relative * wanted ? 1U : 0U,
                                                   .magnitude = wanted,
                                                   .update = std::abs(wanted - (arrays.updated.count > 0 ? input : 0)),
                                                   .error = error};
                           });
  };
  EXPECT_EQ(judge(300, 301, 301, true), Agreement::same_bits);
  EXPECT_EQ(judge(300, 301, 301.01, false), Agreement::rounding);
  EXPECT_EQ(judge(300, 301, 301.01, true), Agreement::differs);
  EXPECT_EQ(judge(1, 301, 301.01, true), Agreement::rounding);
  EXPECT_EQ(judge(300, 300.001, 300.00103, true), Agreement::rounding);
  EXPECT_EQ(judge(300, 300.00003, 300, true), Agreement::differs);
}

TEST(BoundsChecks, AreNeededWhereSharedMemoryMayNotKeepUp) {
  EXPECT_TRUE(may_overrun_shared(row_of(1, 128), row_of(1, 64), 8));
  EXPECT_FALSE(may_overrun_shared(row_of(1, 128), row_of(1, 64), 0));
  EXPECT_FALSE(may_overrun_shared(row_of(1, 32), row_of(1, 64), 8));
  EXPECT_TRUE(may_overrun_shared(row_of(1, 128, 256), row_of(1, 64, 256), 0));
  EXPECT_FALSE(may_overrun_shared(row_of(1, 128, 512), row_of(1, 64, 256), 0));
  EXPECT_TRUE(may_overrun_shared(row_of(1, 32, 128), row_of(1, 64, 256), 0));
  EXPECT_TRUE(may_overrun_shared({.block = {32, 8, 1}}, {.block = {16, 16, 1}}, 1024));
}

TEST(CheckOutcomes, EachShapeWeighsAsItDoesInTheProgramHoweverOftenItWasChecked) {
  const Scratch listing;
  HandMadeTrace listed(listing.path());
  listed.launch("k", 1, 10, 10e-6);
  listed.launch("k", 100, 90, 900e-6);
  const Scratch checking;
  TraceWriter trace(checking.path());
  ChunkWriter trials(trace);
  ChunkWriter records(trace);
  int64_t correlation = 0;
  const auto add = [&](int64_t launch, int64_t candidate, int64_t blocks, int64_t nanoseconds) {
    ++correlation;
    trials.append(TrialEvent{correlation, correlation, 0, launch, candidate, launch == 11 ? 1 : 0});
    records.append(GpuEvent{
        .start = correlation, .nanoseconds = nanoseconds, .correlation = correlation, .geometry = row_of(blocks, 128)});
  };
  for (int64_t launch = 1; launch <= 11; ++launch) {
    add(launch, own_candidate, launch <= 10 ? 1 : 100, launch <= 10 ? 1000 : 10000);
    add(launch, 0, 1, launch <= 10 ? 2000 : 5000);
  }
  trace.note({.check_failure = CheckFailure{0, 1, 1, "it differs"}});
  const WantedCheck check{"k", row_of(100, 128), {{}, {}}};
  const CheckOutcome outcome =
      read_check_outcomes(read_traces(checking.path()), {check}, KernelList(read_traces(listing.path()))).at(0);
  const CandidateOutcome& held = outcome.candidates.at(0);
  EXPECT_EQ(std::tuple(outcome.launches, held.launches_right, held.changes_bits), std::tuple(100, 11, true));
  EXPECT_NEAR(held.speedup.value(), 910.0 / 470, 1e-6);
  EXPECT_NEAR(held.saved_seconds, 440e-6, 1e-7);
  EXPECT_EQ(outcome.candidates.at(1).failure.value().reason, "it differs");
}

class HandMadeList : public ::testing::Test {
 protected:
  void add(const char* symbol, GpuEvent event) {
    event.name = trace.position_of(symbol);
    events.append(event);
    ++trace.header().launches;
    trace.header().ended_at = 1;
  }
  KernelList list() const { return KernelList(read_traces(scratch.path())); }

  Scratch scratch;
  TraceWriter trace{scratch.path()};
  ChunkWriter events{trace};
};

TEST_F(HandMadeList, AKernelIsNotChargedForWaitingOnTheOneBefore) {
  add("heavy", {.start = 1, .nanoseconds = 950});
  add("light", {.start = 11, .nanoseconds = 990});
  EXPECT_NEAR(list().describe().kernels.at(1).share, 0.05, 1e-9);
}

TEST_F(HandMadeList, AKernelThatHadNotEndedLeavesTheListIncomplete) {
  add("heavy", {});
  EXPECT_THAT(list().find_gap().value().message, ::testing::HasSubstr("had not ended"));
  EXPECT_TRUE(list().describe().lacks_kernels);
}

TEST_F(HandMadeList, TheTypicalLaunchIsOfTheVersionThatATunerEndsWith) {
  for (int64_t i = 1; i <= 6; ++i) {
    add("shift", {.start = 1000 * i, .nanoseconds = i <= 3 ? 900 : 100, .geometry = row_of(8, i <= 3 ? 32 : 256)});
  }
  EXPECT_EQ(list().typical_launch("shift").value().geometry, row_of(8, 256));
  EXPECT_FALSE(list().is_first_launch_typical("shift"));
}

TEST_F(HandMadeList, ALaunchInAGraphThatWasNotFollowedLeavesItsKernelUnproven) {
  add("outside", {.start = 1, .nanoseconds = 1});
  add("inside", {.start = 2, .nanoseconds = 1, .in_graph = 1});
  add("inside", {.start = 3, .nanoseconds = 1, .in_graph = 1});
  const auto unproven_after_following = [&](int64_t launches) {
    trace.header().followed_graph_launches = launches;
    const auto outcomes = read_check_outcomes(read_traces(scratch.path()), {{"outside"}, {"inside"}}, list());
    return std::pair(outcomes.at(0).obstacle.has_value(), outcomes.at(1).obstacle.has_value());
  };
  EXPECT_EQ(unproven_after_following(1), std::pair(false, true));
  EXPECT_EQ(unproven_after_following(2), std::pair(false, false));
}

TEST_F(HandMadeList, AKernelBelongsToTheLibraryThatLaunchedIt) {
  add("gemm", {.start = 1, .nanoseconds = 9});
  add("mine", {.start = 10, .nanoseconds = 1});
  trace.note({.launcher = KernelLauncher{"gemm", "libcublasLt.so.13"}});
  trace.note({.launcher = KernelLauncher{"mine", "my_extension.so"}});
  const ProgramRun run = list().describe();
  EXPECT_EQ(run.kernels.at(0).library, "cuBLAS");
  EXPECT_FALSE(run.kernels.at(1).library);
}

}  // namespace
}  // namespace cudaprobe::test
