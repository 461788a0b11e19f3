// The rules of `doctor` for one GPU.
#include "doctor/health_rules.hpp"
#include "app/catalog.hpp"
#include "doctor/stress.hpp"
#include "hardware/architecture.hpp"
#include "hardware/sensors.hpp"
#include "health_fixture.hpp"
#include "render/formats/formats.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

TEST_F(HealthRules, AHealthyGpuOnABusyHostGetsNoWarning) {
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(printed(), AllOf(HasSubstr("No problem was found."), HasSubstr("modest_transfer")));
  EXPECT_THAT(printed(), ::testing::ContainsRegex("Retired pages +unavailable"));
  EXPECT_THAT(printed(), Not(::testing::ContainsRegex("[^\n]{81}")));
}

TEST_F(HealthRules, ALinkAtX8UnderLoadIsTheOneCauseOfItsSlowCopies) {
  for (const char* copy : {"h2d", "d2h"}) {
    telemetry(copy).pcie_width = 8;
    slow_down(copy, 2);
  }
  EXPECT_THAT(alarms(), ElementsAre("pcie_link_narrow"));
  EXPECT_THAT(judged().findings.at(0).message, AllOf(HasSubstr("ran at PCIe Gen5 x8"), HasSubstr("Gen5 x16")));
  // Grace and Jetson report a link that their copies do not use.
  device().uses_host_page_tables = true;
  derive_peaks(device());
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, Gen1CountsUnderLoadAndNotWhenIdle) {
  health().pcie_idle_generation = 1;
  health().pcie_idle_width = 8;
  telemetry("tuned").pcie_generation = telemetry("d2d").pcie_generation = 1;
  telemetry("h2d") =
      summarise_readings({{.pcie_generation = 1, .pcie_width = 8}, {.pcie_generation = 5, .pcie_width = 16}});
  telemetry("d2h") = telemetry("h2d");
  EXPECT_THAT(alarms(), IsEmpty());
  telemetry("h2d").pcie_generation = telemetry("d2h").pcie_generation = 1;
  EXPECT_THAT(alarms(), ElementsAre("pcie_link_slow"));
  // Read only after the copies had ended.
  telemetry("h2d").readings = telemetry("d2h").readings = 0;
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, HeatAndTheBrakeWarnButThePowerCapDoesNot) {
  const auto run_matmul_with = [&](const std::vector<uint64_t>& bits) {
    std::vector<SensorReading> readings;
    readings.reserve(bits.size());
    for (const uint64_t one : bits)
      readings.push_back({.sm_clock_mhz = 900, .temperature_celsius = 91, .throttle_bits = one});
    telemetry("tuned") = summarise_readings(readings);
    return alarms();
  };
  slow_down("tuned", 2.2);
  // The cap is no fault in itself, but an H100 does not lose half its rate to it.
  EXPECT_THAT(run_matmul_with({0x4, 0x4, 0x5, 0x4}), ElementsAre("below_expected"));
  device().name = "A card with less power";
  EXPECT_THAT(run_matmul_with({0x4, 0x4, 0x5, 0x4}), IsEmpty());
  EXPECT_THAT(run_matmul_with({0x4, 0xC, 0x4, 0x4}), IsEmpty());
  EXPECT_THAT(run_matmul_with({0x4, 0x24, 0x20, 0x20}), ElementsAre("thermal_slowdown"));
  EXPECT_THAT(judged().findings.at(0).message,
              AllOf(HasSubstr("91 C"), HasSubstr("900 MHz"), HasSubstr("Matmul fp32, tuned")));
  EXPECT_THAT(run_matmul_with({0x48, 0x48, 0x48}), ElementsAre("thermal_slowdown"));
  EXPECT_THAT(run_matmul_with({0x88, 0x88, 0x88}), ElementsAre("hardware_slowdown"));
  EXPECT_THAT(run_matmul_with({0x2, 0x2, 0x2}), ElementsAre("low_clock"));
}

TEST_F(HealthRules, ThePowerCapDoesNotExplainEveryClock) {
  telemetry("tuned") = summarise_readings(std::vector(3, SensorReading{.sm_clock_mhz = 600, .throttle_bits = 0x4}));
  EXPECT_THAT(alarms(), ElementsAre("low_clock"));
}

TEST_F(HealthRules, AGpuThatOnlyNvmlListsIsMissing) {
  report.checkup->software.nvml_gpu_count = 2;
  report.environment.variables.erase("CUDA_VISIBLE_DEVICES");
  EXPECT_THAT(alarms(), ElementsAre("gpus_missing"));
  report.environment.variables["CUDA_VISIBLE_DEVICES"] = "0";
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, UncorrectedErrorsFailButOldOnesDoNot) {
  health().lifetime_uncorrected_errors = 3;
  health().corrected_errors = 12;
  EXPECT_THAT(alarms(), IsEmpty());
  health().uncorrected_errors = 1;
  EXPECT_THAT(alarms(), ElementsAre("ecc_uncorrected"));
  EXPECT_EQ(count_findings(judged(), Severity::error), 1);
}

TEST_F(HealthRules, EachBadReadingHasItsOwnFinding) {
  const Health sound = health();
  const std::map<std::string, std::function<void(Health&)>> faults{
      {"row_remap_pending", [](Health& card) { card.remap_pending = true; }},
      {"row_remap_failed", [](Health& card) { card.remap_failed = true; }},
      {"page_retirement_pending", [](Health& card) { card.page_retirement_pending = true; }},
      {"ecc_corrected", [](Health& card) { card.corrected_errors = 50'000; }},
      {"power_limit_lowered", [](Health& card) { card.power_limit_watts = 400; }},
      {"temperature_high", [](Health& card) { card.temperature_celsius = 86; }},
      {"mig_no_instances", [](Health& card) { card.mig_mode = true; }},
      {"pcie_replays", [](Health& card) { card = after_load(card, {.pcie_replays = 400}); }},
      {"ecc_uncorrected", [](Health& card) { card = after_load(card, {.uncorrected_errors = 1}); }}};
  for (const auto& [code, spoil] : faults) {
    health() = sound;
    spoil(health());
    EXPECT_THAT(alarms(), ElementsAre(code));
  }
}

TEST_F(HealthRules, WhatIsNotSupportedIsNeitherAFaultNorZero) {
  health() = after_load({}, {});
  for (Result& one : report.results) one.telemetry = summarise_readings({{}, {}});
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_FALSE(telemetry("tuned").throttle_reasons);
  for (const std::string label : {"ECC errors", "Remapped rows", "PCIe replays", "Other processes", "Temperature"}) {
    EXPECT_THAT(printed(), ::testing::ContainsRegex(label + " +unavailable"));
  }
  report.checkup->checkups.at(0).health.reset();
  EXPECT_THAT(printed(), HasSubstr("but health could not be read"));
}

TEST_F(HealthRules, AMigSliceIsNotHeldToTheWholeCard) {
  health().mig_mode = true;
  health().mig_instances = {{"MIG-neighbour", {{{.pid = 7}}}}, {"MIG-ours", std::vector<GpuProcess>{}}};
  health().processes = health().mig_instances[0].processes;
  device().uuid = "MIG-ours";
  device().mig = true;
  device().sm_count = 16;
  health() = find_health({health()}, device()).value();
  EXPECT_THAT(health().processes.value(), IsEmpty());
  for (const char* copy : {"h2d", "d2d"}) slow_down(copy, 8);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(printed(), HasSubstr("MIG slice with 16 SMs"));
  device().mig = false;
  EXPECT_THAT(alarms(), ElementsAre("slow_transfer", "slow_memory"));
}

TEST_F(HealthRules, CardsAreMatchedByUuidWhateverTheirOrder) {
  const std::vector<Health> cards{{.nvml_index = 0, .uuid = "GPU-slow", .uncorrected_errors = 4},
                                  {.nvml_index = 1, .lost = true},
                                  {.nvml_index = 2, .uuid = "GPU-fast", .uncorrected_errors = 0}};
  const DeviceInfo fast{.index = 0, .uuid = "GPU-fast"};
  const DeviceInfo slow{.index = 1, .uuid = "GPU-slow"};
  EXPECT_THAT(judge_health(find_health(cards, fast).value(), &fast), IsEmpty());
  EXPECT_EQ(judge_health(find_health(cards, slow).value(), &slow).at(0).device, 1);
  EXPECT_FALSE(find_health(cards, {.index = 0, .uuid = "GPU-other"}));
  EXPECT_FALSE(find_health(cards, {.index = 1}));
}

TEST_F(HealthRules, AnotherProcessWarnsUnlessItIsIdle) {
  telemetry("h2d").other_processes = 1;
  telemetry("h2d").others_idle = true;
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(printed(), HasSubstr("gpu_held"));
  telemetry("h2d").others_idle = false;
  EXPECT_THAT(alarms(), ElementsAre("gpu_shared"));
  // A process that the list does not show, whose load is not blamed on the GPU.
  telemetry("h2d").other_processes = 0;
  telemetry("tuned").preempted_share = 0.5;
  slow_down("tuned", 3);
  EXPECT_THAT(alarms(), ElementsAre("gpu_shared"));
  telemetry("tuned").preempted_share = 0;
  EXPECT_THAT(alarms(), ElementsAre("below_expected", "slow_matmul"));
}

TEST(Sensing, NeverRunsBesideAFigureThatDependsOnTheHost) {
  const Report bench = recorded_bench();
  const auto sensing = [&](const std::string& id) {
    const Result& result = result_with_id(bench, id);
    return probe_criteria().of(result.probe).sensing(result);
  };
  EXPECT_EQ(sensing("launch/round-trip"), Sensing::after);
  EXPECT_EQ(sensing("memcpy/h2d/bytes=268435456/memory=managed"), Sensing::after);
  EXPECT_EQ(sensing("memcpy/h2d/bytes=4096/memory=pinned"), Sensing::after);
  EXPECT_EQ(sensing("memcpy/h2d/bytes=268435456/memory=pinned"), Sensing::in_repeat);
  EXPECT_EQ(sensing("memcpy/d2d/bytes=268435456/memory=device"), Sensing::during_copies);
  EXPECT_EQ(sensing("matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096"), Sensing::during_kernels);
}

TEST(OwnProcess, IsToldFromOthersInAnyContainer) {
  EXPECT_TRUE(lists_own_process({}, {42}, 42));
  EXPECT_TRUE(lists_own_process({}, {90210}, 42));      // under the host's number
  EXPECT_TRUE(lists_own_process({7}, {90210}, 42));     // while another left
  EXPECT_TRUE(lists_own_process({1}, {1, 1}, 42));      // where all have one number
  EXPECT_FALSE(lists_own_process({7, 8}, {7, 8}, 42));  // not listed at all
}

TEST_F(HealthRules, AFailedTestIsAProblemAndOneThatCouldNotRunIsNotAPass) {
  ComputeCheck& memory = report.checkup->checkups.at(0).checks.back();
  for (const auto& [status, code] : {std::pair{Status::wrong_result, "wrong_result"},
                                     {Status::crashed, "check_crashed"},
                                     {Status::timed_out, "check_hung"},
                                     {Status::failed, "check_not_run"}}) {
    memory.status = status;
    EXPECT_THAT(alarms(), ElementsAre(code));
    EXPECT_EQ(count_findings(judged(), Severity::error), status == Status::failed ? 0 : 1);
  }
}

TEST_F(HealthRules, StressComparesTheLastQuarterWithTheFirstSlice) {
  add_stress(slices_at({1, 1, 1.1, 1.1, 1.2, 1.2, 1.25, 1.25}));
  EXPECT_THAT(alarms(), ElementsAre("stress_decline"));
  EXPECT_THAT(printed(), AllOf(HasSubstr("80.0% of the initial rate"), HasSubstr("2400 verified in 8.0 s, 0 wrong")));
  EXPECT_THAT(finding("stress_decline").message, HasSubstr("began to slow 2.0 s into the run"));
}

TEST_F(HealthRules, StressKeepsWhatHappenedInItsMiddle) {
  std::vector<StressSlice> slices = slices_at({1, 1, 1, 1});
  slices[1].wrong_products = 2;
  slices[1].first_fault_seconds = 1.4;
  slices[2].telemetry.throttle_reasons = {{{"hw-thermal", 1.0}}};
  slices[2].telemetry.temperature_celsius = 92;
  add_stress(slices);
  EXPECT_THAT(alarms(), ElementsAre("wrong_result", "stress_slowdown"));
  EXPECT_FALSE(result("sustained").value);
  EXPECT_THAT(printed(), AllOf(HasSubstr("2 of 1200 products"), HasSubstr("up to 92 C")));
  EXPECT_THAT(finding("wrong_result").message, HasSubstr("the first, 1.4 s into the run"));
  EXPECT_THAT(finding("stress_slowdown").message, HasSubstr("first 2.0 s into the run"));
  EXPECT_THAT(format_named("html").render({judged()}, {probe_views()}),
              AllOf(HasSubstr("Rate under stress"), HasSubstr("SM clock under stress"),
                    HasSubstr("Temperature under stress"), HasSubstr("went wrong")));
}

TEST_F(HealthRules, StressReportsADeclineThatPassedButNotOneSlowSecond) {
  const Report sound = report;
  add_stress(slices_at({1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(alarms(), IsEmpty());
  report = sound;
  add_stress(slices_at({1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(finding("stress_decline").message, HasSubstr("began to slow 3.0 s into the run"));
}

TEST_F(HealthRules, AStressRateThatIsLowFromTheStartMissesTheFloor) {
  add_stress(slices_at({8, 8, 8, 8}));
  EXPECT_THAT(alarms(), ElementsAre("slow_matmul"));
  EXPECT_THAT(finding("slow_matmul").message, HasSubstr("Under stress"));
  result("sustained").method.variant = "mma 128x128";
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, StrayReadingsOfTheHardwareSlowdownDoNotAddUp) {
  const auto alarms_with = [&, sound = report](const char* reason, size_t one_slice_in) {
    report = sound;
    std::vector<StressSlice> slices(600, slices_at({1}).front());
    for (size_t i = 0; i < slices.size(); i += one_slice_in) slices[i].telemetry.throttle_reasons = {{{reason, 0.05}}};
    add_stress(slices);
    return alarms();
  };
  EXPECT_THAT(alarms_with("hw-slowdown", 20), IsEmpty());
  EXPECT_THAT(alarms_with("hw-slowdown", 1), ElementsAre("stress_slowdown"));
  EXPECT_THAT(alarms_with("power-brake", 20), ElementsAre("stress_slowdown"));
}

TEST_F(HealthRules, ADayOfStressKeepsItsHottestMomentInAShortTimeline) {
  std::vector<StressSlice> slices(86'400, slices_at({1}).front());
  slices[50'001].telemetry.temperature_celsius = 99;
  const StressRun run = total_stress(result("tuned"), slices);
  ASSERT_EQ(run.timeline.size(), 300U);
  EXPECT_EQ(run.timeline[50'001 / 288].celsius, 99);
  EXPECT_EQ(run.timeline.back().seconds, 86'400);
}

}  // namespace
}  // namespace cudaprobe::test
