// The account, the step and the fixes, on hand-made traces and with hand-made rates.
#include "profile/profile.hpp"
#include "app/catalog.hpp"
#include "judge/gate.hpp"
#include "model/report_json.hpp"
#include "profile/trials.hpp"
#include "render/formats/formats.hpp"
#include "support/hand_made_run.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

double hand_made_rate(Rate which, int64_t /*bytes*/) {
  const std::map<Rate, double> rates{{Rate::pinned_to_device, 1 / 50e9},
                                     {Rate::pageable_to_device, 1 / 10e9},
                                     {Rate::fault_to_device, 1 / 10e9},
                                     {Rate::prefetch_to_device, 1 / 40e9},
                                     {Rate::pinning, 0.4e-9},
                                     {Rate::device_memory, 1 / 3e12},
                                     {Rate::graph_node, 1e-6},
                                     {Rate::empty_kernel, 1e-6},
                                     {Rate::empty_block, 0.6e-9},
                                     {Rate::round_trip, 5e-6}};
  return rates.at(which);
}

class HandMadeProfile : public ::testing::Test {
 protected:
  static constexpr int64_t buffer = 0x10000000;
  static constexpr int64_t large = 100'000'000;

  Profile profile(const TracingCost& cost = {}, const MachineRates& rates = hand_made_rate) {
    const auto traces = read_traces(scratch.path());
    Profile made =
        make_profile(traces, traced_window(traces, {HandMadeRun::start, run.now()}, findings), cost, rates, findings);
    double parts = 0;
    double savings = 0;
    for (const auto& [name, seconds] : made.parts) parts += seconds;
    for (const ProfileFix& fix : made.fixes) savings += fix.saves_seconds;
    EXPECT_NEAR(parts, made.wall_seconds, 1e-9);
    EXPECT_LE(savings, made.untraced_seconds());
    made.command = {"./app"};
    return made;
  }

  void expect_only_fix(const std::string& code, double saves_seconds) {
    const std::vector<ProfileFix> fixes = profile().fixes;
    ASSERT_EQ(fixes.size(), 1U);
    EXPECT_EQ(fixes[0].code, code);
    EXPECT_NEAR(fixes[0].saves_seconds, saves_seconds, 0.01 * saves_seconds);
    EXPECT_NE(fixes[0].advice, "");
  }

  Report report() {
    Report made{.devices = {recorded_h100()}, .profile = profile()};
    made.results = profile_results(*made.profile, 0);
    return made;
  }

  static std::string rendered(const Report& report, const char* format) {
    return format_named(format).render({report}, {probe_views()});
  }

  Scratch scratch;
  HandMadeRun run{scratch.path()};
  std::vector<Finding> findings;
};

TEST_F(HandMadeProfile, EachInstantGoesToOnePart) {
  run.call("cuDevicePrimaryCtxRetain", 1000);
  run.call("cuMemAlloc", 200);
  run.upload(buffer, 950'000);
  run.launch("k", 3000);
  // Host code beside a kernel, and then a wait for the rest of it.
  run.compute(1000);
  run.wait();
  run.compute(50);
  const Profile made = profile();
  const std::map<TimePart, double> microseconds{{TimePart::startup, 1000}, {TimePart::allocation, 200},
                                                {TimePart::copy, 100},     {TimePart::launch, 9},
                                                {TimePart::kernel, 3000},  {TimePart::host, 50}};
  for (const auto& [part, expected] : microseconds)
    EXPECT_NEAR(made.seconds_of(part) * 1e6, expected, 1e-3) << name_of(part);
  EXPECT_FALSE(made.step);
}

TEST_F(HandMadeProfile, KernelsOfTwoProcessesThatOverlapCountOnce) {
  HandMadeRun other(scratch.path(), 2);
  other.launch("k", 1000);
  run.launch("k", 1000);
  run.wait();
  const Profile made = profile();
  EXPECT_NEAR(made.seconds_of(TimePart::kernel), 1e-3, 1e-9);
  EXPECT_NEAR(made.kernels.at(0).seconds, 2e-3, 1e-9);
}

TEST_F(HandMadeProfile, ACopyThatRunsBesideHostCodeHoldsNothingUp) {
  for (int copy = 0; copy < 20; ++copy) {
    run.call("cuMemcpyHtoDAsync", 4, {.bytes = large, .address = buffer});
    run.enqueue(10000, {.kind = Activity::copy_to_device, .bytes = large, .is_pageable = 1});
    run.compute(20000);
  }
  EXPECT_THAT(profile().fixes, IsEmpty());
  EXPECT_THAT(rendered(report(), "table"), ::testing::StartsWith("The time is in host code: 100% of 400 ms.\n"));
}

TEST_F(HandMadeProfile, TracingIsTakenOutOnlyWhereTheGpuWaitedForIt) {
  for (int launch = 0; launch < 1000; ++launch) run.launch("short", 1);
  for (int launch = 0; launch < 1000; ++launch) run.launch("long", 100);
  run.wait();
  EXPECT_NEAR(profile({.launch = 1.5e-6}).seconds_of(TimePart::tracing), 1.5e-3, 1e-5);
}

TEST_F(HandMadeProfile, PinningIsPricedLessItsCost) {
  for (int copy = 0; copy < 20; ++copy) run.upload(buffer, large);
  expect_only_fix("pageable_copies", 20 * (10e-3 - 2e-3) - 40e-3);
}

TEST_F(HandMadeProfile, BuffersThatAreCopiedOnceOrTwiceAreNotWorthPinning) {
  for (int copy = 0; copy < 40; ++copy) run.upload(buffer + copy / 2 * large, large);
  run.upload(buffer - 1, 10 * large);
  EXPECT_THAT(profile().fixes, IsEmpty());
}

TEST_F(HandMadeProfile, NorIsOneThatGoesThereAndBackOnce) {
  run.upload(buffer, large);
  run.call("cuMemcpyDtoH", 100000, {.bytes = large, .address = buffer});
  run.compute(-100000);
  run.enqueue(100000, {.kind = Activity::copy_to_host, .bytes = large, .is_pageable = 1});
  run.compute(100000);
  EXPECT_THAT(profile().fixes, IsEmpty());
}

TEST_F(HandMadeProfile, RepeatedCopiesAreNotPinnedAsWell) {
  run.upload(buffer, large, CallMark::none);
  for (int copy = 1; copy < 20; ++copy)
    run.upload(buffer, large, copy == 2 ? CallMark::unchanged : CallMark::looks_unchanged);
  expect_only_fix("repeated_copies", 19 * 10e-3);
}

TEST_F(HandMadeProfile, DataThatOnlyLooksUnchangedIsNoRepeat) {
  for (int copy = 0; copy < 20; ++copy) run.upload(buffer, large, copy == 16 ? CallMark::changed : CallMark::unchanged);
  EXPECT_EQ(profile().fixes.at(0).code, "pageable_copies");
}

TEST_F(HandMadeProfile, SmallCopiesInARowAreJoined) {
  for (int copy = 0; copy < 1000; ++copy) run.upload(buffer + copy * 1000, 1000);
  expect_only_fix("small_copies", 5e-3);
}

TEST_F(HandMadeProfile, SmallCopiesBetweenKernelsCannotBeJoined) {
  for (int step = 0; step < 1000; ++step) {
    run.upload(buffer, 1000);
    run.launch("k", 20);
  }
  EXPECT_THAT(profile().fixes, IsEmpty());
}

TEST_F(HandMadeProfile, OnlyMemoryThatWasFreedCanBeReused) {
  for (int kept = 0; kept < 100; ++kept)
    run.call("cuMemAlloc", 300, {.stack = 1, .bytes = large, .address = buffer + 1 + kept});
  for (int step = 0; step < 101; ++step) {
    run.call("cuMemAlloc", 300, {.bytes = large, .address = buffer});
    run.launch("k", 1000);
    // All but 200 us of it is a wait for the kernel.
    run.call("cuMemFree", 1200, {.address = buffer});
  }
  expect_only_fix("allocation_in_loop", 100 * 500e-6);
}

TEST_F(HandMadeProfile, AFreeThatWaitsForAMemsetDoesNotSaveItsTime) {
  run.call("cuMemsetD8Async", 4);
  run.enqueue(1000, {.kind = Activity::other_copy});
  run.call("cuMemFree", 1200);
  EXPECT_NEAR(profile().seconds_of(TimePart::allocation), 200e-6, 10e-6);
}

TEST_F(HandMadeProfile, TheGapsBetweenQueuedKernelsAreNotTheCostOfTheCopyThatAwaitsThem) {
  run.launch("k", 1000);
  run.call("cuLaunchKernel", 4);
  const int64_t launched_at = run.now();
  run.compute(1100);
  run.enqueue(1000, {.name = run.writer.position_of("k")});
  run.compute(static_cast<double>(launched_at - run.now()) / 1e3);
  run.call("cuMemcpyDtoH", 2110);
  EXPECT_NEAR(profile().seconds_of(TimePart::copy), 10e-6, 1e-9);
}

TEST_F(HandMadeProfile, AKernelThatFailedIsAnErrorThoughTheProgramWentOn) {
  run.launch("k", 1000);
  run.wait();
  run.writer.header().kernel_fault = 700;
  profile();
  EXPECT_EQ(findings.at(0).severity, Severity::error);
  EXPECT_THAT(findings.at(0).message, HasSubstr("failed with CUDA error 700"));
}

TEST_F(HandMadeProfile, AGraphSavesTheGapsButNotTheHostsOwnWork) {
  for (int launch = 0; launch < 1000; ++launch) run.launch("k", 1);
  for (int launch = 0; launch < 10; ++launch) {
    run.compute(500);
    run.launch("k", 1);
  }
  expect_only_fix("launch_bound", 1009 * 3e-6);
}

TEST_F(HandMadeProfile, AFrameworksTimeBetweenLaunchesIsSavedInItsOwnWords) {
  run.writer.position_of("/venv/site-packages/torch/lib/libtorch_cuda.so");
  for (int launch = 0; launch < 1001; ++launch) {
    run.compute(19);
    run.call("cuKernelGetFunction", 1);
    run.launch("k", 4);
  }
  expect_only_fix("launch_bound", 1000 * 19e-6);
  EXPECT_THAT(profile().fixes.at(0).advice, HasSubstr("reduce-overhead"));
  for (int step = 0; step < 10; ++step) run.call("cuGraphLaunch", 1);
  EXPECT_THAT(profile().fixes.at(0).advice, AllOf(HasSubstr("already has"), Not(HasSubstr("reduce-overhead"))));
}

TEST_F(HandMadeProfile, WaitsInALoopCostTheGpusIdleTime) {
  for (int step = 0; step < 1001; ++step) {
    run.launch("k", 50);
    run.wait();
  }
  expect_only_fix("sync_in_loop", 1000 * 8e-6);
}

TEST_F(HandMadeProfile, AWaitBeforeALargeCopyCostsNothing) {
  for (int step = 0; step < 100; ++step) {
    run.launch("k", 5);
    run.wait();
    run.upload(buffer + step * large, 100'000);
  }
  EXPECT_THAT(profile().fixes, IsEmpty());
}

TEST_F(HandMadeProfile, ASmallBlockIsNamedOnlyIfStartingBlocksSetsThePace) {
  const LaunchGeometry warps{{2'000'000, 1, 1}, {32, 1, 1}};
  run.launch("starved", 1250, warps);
  run.launch("busy", 5000, warps);
  run.wait();
  expect_only_fix("slow_kernel", 1250e-6 - 256e-6);
  EXPECT_THAT(profile().fixes.at(0).title, HasSubstr("starved"));
}

TEST_F(HandMadeProfile, ARateThatCannotBeMeasuredLeavesItsFixOutAndSaysSo) {
  for (int copy = 0; copy < 20; ++copy) run.upload(buffer, large);
  const auto failing = [](Rate, int64_t) -> double { throw Error(error_code::measurement_failed, "the GPU is full"); };
  EXPECT_THAT(profile({}, failing).fixes, IsEmpty());
  EXPECT_THAT(findings.at(0).message, HasSubstr("the GPU is full"));
}

TEST_F(HandMadeProfile, TheStepLeavesOutAutotuningWarmUpLayersAndLogging) {
  for (int trial = 0; trial < 500; ++trial) run.launch("tuning", 200);
  run.wait();
  for (int step = 0; step < 100; ++step) {
    run.compute(step < 3 ? 50000 : 391);
    for (int layer = 0; layer < 12; ++layer) run.launch("layer", 25);
    run.launch("update", 300);
    if (step % 10 == 0) run.launch("log", 1);
    run.wait();
  }
  const ProfileStep step = profile().step.value();
  EXPECT_EQ(std::pair(step.count, step.kernels), std::pair(int64_t{100}, int64_t{13}));
  EXPECT_NEAR(step.seconds, 1e-3, 1e-9);
  EXPECT_NEAR(step.gpu_idle_share, 0.4, 1e-6);
}

TEST_F(HandMadeProfile, ItEndsWhereTheKernelsRecordsEnd) {
  run.launch("k", 996);
  run.compute(100000);
  run.writer.header().last_launch_at = run.now();
  EXPECT_NEAR(profile().wall_seconds, 1e-3, 1e-9);
  EXPECT_THAT(findings.at(0).message, HasSubstr("the first 1.00 ms of 100 ms"));
}

TEST_F(HandMadeProfile, AWorkerThatWasKilledEarlyDoesNotEndIt) {
  HandMadeRun(scratch.path(), 2).writer.header().last_launch_at = 5'000'000;
  run.compute(10000);
  run.launch("k", 996);
  run.wait();
  EXPECT_NEAR(profile().wall_seconds, 11.005e-3, 1e-9);
  EXPECT_THAT(findings.at(0).message, HasSubstr("One process's last kernels"));
}

TEST_F(HandMadeProfile, LostRecordsAreSaidAndRuleOutSavings) {
  for (int copy = 0; copy < 20; ++copy) run.upload(buffer, large);
  run.writer.header().lost_events = 7;
  EXPECT_THAT(profile().fixes, IsEmpty());
  EXPECT_THAT(findings.at(0).message, HasSubstr("7 records were lost"));
}

TEST_F(HandMadeProfile, ItIsSavedWholeAndUsersTextStaysText) {
  run.launch("<script>k", 100);
  run.wait();
  const Report made = report();
  EXPECT_EQ(rendered(read_report_json(rendered(made, "json")).at(0), "html"), rendered(made, "html"));
  EXPECT_THAT(rendered(made, "html"), AllOf(HasSubstr("&lt;script&gt;k"), Not(HasSubstr("<script>"))));
  write_chrome_trace(read_traces(scratch.path()), HandMadeRun::start, scratch.path("trace.json"));
  const Json kernel = Json::parse(contents_of(scratch.path("trace.json"))).at("traceEvents").back();
  EXPECT_EQ(std::tuple(kernel.at("name"), kernel.at("ts"), kernel.at("dur")), std::tuple("<script>k", 4, 100));
}

TEST_F(HandMadeProfile, KernelsThatOverlapOnOneStreamGetARowEachInTheTraceFile) {
  ChunkWriter gpu(run.writer);
  for (const int64_t start : {1000, 1900, 2000})
    gpu.append(GpuEvent{.start = start, .nanoseconds = 1000, .name = run.writer.position_of("k")});
  write_chrome_trace(read_traces(scratch.path()), 0, scratch.path("trace.json"));
  const Json trace = Json::parse(contents_of(scratch.path("trace.json")));
  std::vector<int64_t> rows;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("ph") == "X") rows.push_back(event.at("tid"));
  }
  EXPECT_THAT(rows, ElementsAre(1000, 1001, 1000));
}

TEST_F(HandMadeProfile, TheGateNamesTheKernelThatGrewAndNotASmallPart) {
  run.launch("steady", 100000);
  run.launch("growing", 50000);
  run.wait();
  const Gate gate{report()};
  run.launch("growing", 10000);
  run.wait();
  run.call("cuMemAlloc", 2000);
  Words failed;
  for (const ComparedResult& row : compare_saved_run(gate, report(), probe_criteria()).rows) {
    if (!row.passed) failed.push_back(row.id);
  }
  EXPECT_THAT(failed, ElementsAre("profile/kernel/name=growing"));
}

// Each run gives the next of these records.
ProfileFix tried_with(std::vector<TrialRecord> records, Words* asked = nullptr) {
  Profile profile{.command = {"./app"}, .fixes = {{.code = "allocation_in_loop"}, {.code = "sync_in_loop"}}};
  std::vector<Finding> findings;
  size_t next = 0;
  const auto run = [&](const std::string& fix) {
    if (asked != nullptr) asked->push_back(fix);
    return std::optional(std::vector{records.at(next++)});
  };
  try_fixes(profile, run, findings);
  EXPECT_FALSE(profile.fixes[1].measured_seconds) << "dropping a wait could change the results";
  EXPECT_EQ(findings.size(), profile.fixes[0].outputs == TriedOutputs::different ? 1U : 0U);
  return profile.fixes[0];
}

TEST(Trials, OutputsAreTheSameOnlyIfThatWasSeen) {
  const TrialRecord plain{.end = 3'000'000'000, .digest = 7, .read_bytes = 4};
  const TrialRecord fixed{.end = 1'000'000'000, .digest = 7, .read_bytes = 4, .fixed_calls = 9};
  Words asked;
  const ProfileFix proven = tried_with({plain, fixed, plain}, &asked);
  EXPECT_THAT(asked, ElementsAre("", trial_caches_allocations, ""));
  EXPECT_EQ(std::pair(proven.measured_seconds.value(), proven.outputs.value()), std::pair(2.0, TriedOutputs::same));
  const auto with = [](TrialRecord record, auto TrialRecord::*member, int value) {
    record.*member = value;
    return record;
  };
  EXPECT_EQ(tried_with({plain, with(fixed, &TrialRecord::digest, 8), plain}).outputs, TriedOutputs::different);
  EXPECT_EQ(tried_with({plain, fixed, with(plain, &TrialRecord::digest, 8)}).outputs, TriedOutputs::unchecked);
  EXPECT_EQ(tried_with({with(plain, &TrialRecord::read_bytes, 0), fixed, plain}).outputs, TriedOutputs::unchecked);
  EXPECT_EQ(tried_with({with(plain, &TrialRecord::unseen_reads, 1), fixed, plain}).outputs, TriedOutputs::unchecked);
  EXPECT_FALSE(tried_with({plain, with(fixed, &TrialRecord::fixed_calls, 0), plain}).measured_seconds);
}

}  // namespace
}  // namespace cudaprobe::test
