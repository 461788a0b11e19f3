// Sick machines that `doctor` must fail, and healthy ones that it must pass. The faults are hand-made edits.
#include "cuda/diagnosis.hpp"
#include "cuda/handles.hpp"
#include "doctor/health_rules.hpp"
#include "doctor/plan.hpp"
#include "doctor/software_rules.hpp"
#include "doctor/view.hpp"
#include "hardware/sensors.hpp"
#include "health_fixture.hpp"
#include "io/installation.hpp"
#include "judge/fleet_digest.hpp"
#include "judge/health_verdict.hpp"
#include "render/formats/formats.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

Telemetry steady(const SensorReading& reading) { return summarise_readings(std::vector(12, reading)); }

TEST_F(HealthRules, ThePowerCapExcusesALowClockOnlyNearTheLimit) {
  device().name = "A model without a reference";
  slow_down("tuned", 1980.0 / 690);
  telemetry("tuned") =
      steady({.sm_clock_mhz = 690, .throttle_bits = 0x4, .capped_watts = 180, .power_limit_watts = 700});
  EXPECT_THAT(alarms(), ElementsAre("low_clock"));
  EXPECT_THAT(finding("low_clock").message, HasSubstr("under the power cap, at a draw of 180 of 700 W"));
  telemetry("tuned").capped_watts = 690;
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, AnH100AtAThirdOfItsSpeedFailsEvenWhereItsDrawIsUnknown) {
  slow_down("tuned", 1980.0 / 690);
  telemetry("tuned") = steady({.sm_clock_mhz = 690, .throttle_bits = 0x4});
  EXPECT_THAT(alarms(), ElementsAre("below_expected"));
  EXPECT_THAT(printed(), Not(HasSubstr("No problem")));
}

TEST_F(HealthRules, ALockedClockIsNamed) {
  slow_down("tuned", 1980.0 / 1335);
  for (const uint64_t reasons : {0x0, 0x2}) {
    telemetry("tuned") = steady({.sm_clock_mhz = 1335, .throttle_bits = reasons});
    EXPECT_THAT(alarms(), ElementsAre("low_clock"));
    EXPECT_THAT(finding("low_clock").message, AllOf(HasSubstr("1335 of 1980 MHz"), HasSubstr("locked")));
  }
}

TEST_F(HealthRules, AFigureIsNormalOrLowForItsModel) {
  EXPECT_THAT(printed(),
              AllOf(::testing::ContainsRegex("Matmul fp32, tuned[^\n]* normal\n"), HasSubstr("normal (host)")));
  slow_down("tuned", *result("tuned").share_of_peak / 0.4);
  EXPECT_THAT(alarms(), ElementsAre("below_expected"));
  EXPECT_THAT(printed(), ::testing::ContainsRegex("Matmul fp32, tuned[^\n]* low\n"));
  device().name = "NVIDIA H800";
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(printed(), AllOf(HasSubstr("no reference for NVIDIA H800"), Not(HasSubstr("Recorded"))));
}

TEST_F(HealthRules, ABurnInAtAThirdOfItsSpeedFailsThoughThePowerCapExplainsItsClock) {
  const auto alarms_at = [&, sound = report](double tflops, int64_t mhz) {
    report = sound;
    const Result product = plan_stress(device()).front();
    const Telemetry capped =
        steady({.sm_clock_mhz = mhz, .throttle_bits = 0x4, .capped_watts = 695, .power_limit_watts = 700});
    const std::vector slices(4, StressSlice{1, 200, 0, {}, {*product.work.flops / tflops / 1e12}, capped});
    report.checkup->checkups.at(0).stress = total_stress(product, slices);
    for (const Result& one : stress_results(product, slices)) report.results.push_back(one);
    return alarms();
  };
  EXPECT_THAT(alarms_at(650, 1300), IsEmpty());
  EXPECT_THAT(alarms_at(230, 700), ElementsAre("below_expected"));
}

TEST_F(HealthRules, ALoweredPowerLimitIsTheCauseOfALowFigure) {
  slow_down("tuned", 1.25);
  EXPECT_THAT(alarms(), ElementsAre("below_expected"));
  health().power_limit_watts = 350;
  EXPECT_THAT(alarms(), ElementsAre("power_limit_lowered"));
}

TEST_F(HealthRules, ASlowHostIsMarkedButNotBlamedOnTheGpu) {
  slow_down("h2d", 2);
  EXPECT_THAT(printed(), HasSubstr("low (host)"));
  EXPECT_THAT(alarms(), Not(Contains("below_expected")));
}

TEST_F(HealthRules, WhateverTheDriverAsksForIsAnErrorWithItsCause) {
  const Health sound = health();
  const std::vector<std::tuple<std::string, std::string, Health>> faults{
      {"needs_reset", "asks for a reset", {.recovery_action = RecoveryAction::reset}},
      {"needs_reset", "asks for a reset", {.recovery_action = RecoveryAction::drain_and_reset}},
      {"needs_reset", "reboot", {.recovery_action = RecoveryAction::reboot}},
      {"needs_reset", "peers", {.recovery_action = RecoveryAction::drain_peer_traffic}},
      {"needs_reset", "NVML error 16", {.reset_required = true}},
      {"gpu_lost", "off the bus", {.lost = true}},
      {"power_cable", "NVML error 8", {.underpowered = true}},
      {"sram_threshold", "SRAM", {.sram_threshold_exceeded = true}},
      {"repair_pending", "TPC", {.repair_pending = true}}};
  for (const auto& [code, cause, later] : faults) {
    health() = after_load(sound, later);
    EXPECT_THAT(alarms(), ElementsAre(code));
    EXPECT_EQ(finding(code).severity, Severity::error);
    EXPECT_THAT(finding(code).message, HasSubstr(cause));
  }
  health() = after_load(
      sound, {.recovery_action = RecoveryAction::none, .sram_threshold_exceeded = false, .repair_pending = false});
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, UnderMigRemappingIsSaidToBeUnchecked) {
  health().mig_mode = device().mig = true;
  health().remap_pending = health().remap_failed = std::nullopt;
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(printed(), HasSubstr("but row remapping could not be read"));
}

TEST_F(HealthRules, TheVerdictNamesWhatWentUncheckedBesideAWarningToo) {
  health().ecc = false;
  health().uncorrected_errors.reset();
  EXPECT_EQ(verdict_note(judged()).text, "No problem was found, but ECC counts could not be read.");
  health().power_limit_watts = 400;
  EXPECT_EQ(verdict_note(judged()).text, "Found 1 warning (power_limit_lowered); ECC counts could not be read.");
  EXPECT_THAT(one_line_verdict(judged()),
              AllOf(::testing::StartsWith("WARN"), ::testing::EndsWith(" Also, ECC counts could not be read.")));
  health() = {};
  report.checkup->checkups.push_back({.health = Health{.nvml_index = 1}});
  EXPECT_EQ(one_line_verdict(judged()), "OK: 1 GPU; no kernel ran on 1 card that CUDA omits");
}

TEST_F(HealthRules, AMigCardWithoutInstancesIsAnErrorOnlyIfCudaHasNoOtherGpu) {
  report.checkup->checkups.push_back({.health = Health{.nvml_index = 1, .mig_mode = true}});
  EXPECT_EQ(finding("mig_no_instances").severity, Severity::warning);
  report.devices.clear();
  EXPECT_EQ(finding("mig_no_instances").severity, Severity::error);
}

TEST_F(HealthRules, AGpuWhoseTestCouldNotRunIsNotCalledHealthy) {
  GpuCheckup& gpu = report.checkup->checkups.at(0);
  EXPECT_EQ(is_healthy(judged(), gpu), true);
  gpu.checks.back().status = Status::failed;
  EXPECT_EQ(is_healthy(judged(), gpu), std::nullopt);
  EXPECT_THAT(digest_report(judged(), "file", probe_criteria()).at(0).failures,
              ElementsAre(::testing::Field(&FleetFailure::code, "check_not_run")));
}

TEST_F(HealthRules, InAVirtualMachineEightLanesAreInformationAndThePeak) {
  device().virtual_machine = true;
  for (const char* copy : {"h2d", "d2h"}) {
    telemetry(copy).pcie_width = 8;
    slow_down(copy, 1.25);
  }
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(finding("pcie_link_narrow").advice.value(), Not(HasSubstr("Reseat")));
  EXPECT_NEAR(judged().results.front().peak.value(), 31.5, 0.1);
  telemetry("h2d").pcie_generation = telemetry("d2h").pcie_generation = 4;
  EXPECT_THAT(alarms(), ElementsAre("pcie_link_slow"));
  telemetry("h2d").pcie_width = telemetry("d2h").pcie_width = 1;
  EXPECT_THAT(alarms(), ElementsAre("pcie_link_narrow"));
}

TEST_F(HealthRules, AGpuThatFailedTheDriversProbeIsMissedByTheBus) {
  const Scratch root;
  const auto add_gpu = [&](int number, const std::string& driver) {
    const std::string folder = "sys/bus/pci/devices/000" + std::to_string(number) + ":00:00.0/";
    root.write(folder + "vendor", "0x10de\n");
    root.write(folder + "class", "0x030200\n");
    root.write(folder + "device", "0x2330\n");
    if (!driver.empty()) std::filesystem::create_symlink("../../drivers/" + driver, root.path(folder + "driver"));
    if (driver == "nvidia") root.write("dev/nvidia" + std::to_string(number), "");
    software() = describe_installation(root.path());
    software().in_job = false;
    software().cuda_gpu_count = software().nvml_gpu_count = 7;
  };
  for (int number = 0; number < 7; ++number) add_gpu(number, "nvidia");
  add_gpu(7, "vfio-pci");
  EXPECT_THAT(alarms(), IsEmpty());
  add_gpu(8, "");
  EXPECT_EQ(finding("gpus_missing").severity, Severity::error);
  EXPECT_THAT(finding("gpus_missing").message, HasSubstr("7 of the 8 GPUs on the PCI bus, and not 0008:00:00.0"));
  software().in_job = true;
  EXPECT_THAT(alarms(), IsEmpty());
  software().in_job = false;
  software().container = "Docker";
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(HealthRules, FewerGpusThanExpectedIsAnError) {
  report.checkup->expected_count = 1;
  EXPECT_THAT(alarms(), IsEmpty());
  report.checkup->expected_count = 8;
  EXPECT_EQ(one_line_verdict(judged()), "FAIL: gpus_missing: 1 of the 8 expected GPUs is here.");
}

TEST_F(HealthRules, QuickIsOneLineAndPassesABusyGpu) {
  report.checkup->quick = true;
  report.results.clear();
  EXPECT_EQ(printed(), "OK: 1 GPU\n");
  report.checkup->checkups.at(0).checks = {{"context", Status::skipped, "in exclusive use"}};
  health().processes = {{{.pid = 7}}};
  health().utilization = 1;
  health().temperature_celsius = health().slowdown_celsius;
  software().kernel_log = KernelLog{.problem = "denied"};
  EXPECT_EQ(printed(), "OK: 1 GPU, 1 too busy to run a kernel; the kernel log could not be read\n");
  health().uncorrected_errors = 2;
  health().power_limit_watts = 400;
  EXPECT_EQ(printed(),
            "FAIL: GPU 0: ecc_uncorrected: The memory has had 2 uncorrected ECC errors since the driver loaded. (and 1 "
            "more)\n");
}

TEST_F(HealthRules, PrometheusAndCsvCarryEachGpusHealth) {
  const auto rendered = [&](const char* format) { return format_named(format).render({judged()}, {probe_views()}); };
  EXPECT_THAT(rendered("prometheus"), ::testing::ContainsRegex("cudaprobe_gpu_healthy[^\n]*gpu=\"0\"[^\n]* 1\n"));
  report.checkup->checkups.push_back({.health = Health{.nvml_index = 5, .lost = true}});
  EXPECT_THAT(rendered("prometheus"),
              AllOf(::testing::ContainsRegex("cudaprobe_gpu_healthy[^\n]*gpu=\"0\"[^\n]* 1\n"),
                    ::testing::ContainsRegex("cudaprobe_gpu_healthy[^\n]*card=\"5\"[^\n]* 0\n")));
  health().uncorrected_errors = 3;
  EXPECT_THAT(rendered("prometheus"),
              AllOf(::testing::ContainsRegex("cudaprobe_gpu_healthy[^\n]*gpu=\"0\"[^\n]* 0\n"),
                    ::testing::ContainsRegex("cudaprobe_gpu_uncorrected_ecc_errors[^\n]* 3\n")));
  EXPECT_THAT(rendered("csv"), AllOf(HasSubstr("health.uncorrected_errors"),
                                     ::testing::ContainsRegex("doctor/health[^\n]*failed[^\n]*ecc_uncorrected")));
  EXPECT_THAT(contents_of(source_path("docs/reports.md")), HasSubstr("cudaprobe_gpu_healthy == 0"));
  report.checkup->checkups = {{.device = 0}};
  EXPECT_THAT(rendered("prometheus"), Not(HasSubstr("cudaprobe_gpu_healthy{")));
}

ErrorInfo diagnosed(DriverEvidence evidence) {
  evidence.library_path = "/lib/libcuda.so.1";
  return diagnose(evidence);
}

TEST(Diagnosis, SaysToWaitOnlyForAProcessThatCanBeInTheWay) {
  EXPECT_THAT(diagnosed({.cuda_error = 46, .compute_mode = "exclusive-process", .gpu_is_held = true}).advice.value(),
              HasSubstr("Wait"));
  for (const DriverEvidence& evidence :
       {DriverEvidence{.cuda_error = 46, .gpu_is_held = false},
        DriverEvidence{.cuda_error = 46, .compute_mode = "default", .gpu_is_held = true}}) {
    EXPECT_EQ(diagnosed(evidence).code, "device_unavailable");
    EXPECT_THAT(diagnosed(evidence).advice.value(), AllOf(HasSubstr("reset"), Not(HasSubstr("Wait"))));
  }
  EXPECT_THAT(diagnosed({.cuda_error = 46, .compute_mode = "prohibited"}).advice.value(), Not(HasSubstr("Wait")));
  EXPECT_EQ(is_held({.processes = std::vector<GpuProcess>{}, .memory_used_bytes = 500 << 20}), true);
  EXPECT_EQ(is_held({.processes = std::vector<GpuProcess>{}, .memory_used_bytes = 1 << 20}), false);
}

TEST(Diagnosis, AGpuThatAJobTookDuringTheCheckIsMerelyBusy) {
  const auto is_busy = [](int error, const char* mode, bool was_held, std::optional<bool> is_held_now) {
    return is_merely_busy(diagnosed({.cuda_error = error, .compute_mode = mode, .gpu_is_held = is_held_now}),
                          {.compute_mode = mode}, was_held);
  };
  EXPECT_TRUE(is_busy(46, "exclusive-process", false, true));
  EXPECT_FALSE(is_busy(46, "exclusive-process", false, false));
  EXPECT_FALSE(is_busy(46, "exclusive-process", false, std::nullopt)) << "nobody was ever seen on it";
  EXPECT_FALSE(is_busy(46, "prohibited", true, true));
  EXPECT_TRUE(is_busy(2, "default", true, true));
  EXPECT_FALSE(is_busy(2, "default", false, false));
  EXPECT_FALSE(is_busy(2, "exclusive-process", false, false));
}

TEST(Diagnosis, BlamesAFullGpuBeforeALimitOnAddressSpace) {
  DriverEvidence evidence{.cuda_error = 2, .gpu_is_held = true, .limits = {.address_space_bytes = int64_t{1} << 40}};
  EXPECT_EQ(diagnosed(evidence).code, "process_limit");
  evidence.is_making_context = true;
  EXPECT_EQ(diagnosed(evidence).code, "device_busy");
}

TEST(Diagnosis, TellsTheDeviceCgroupFromAFilesPermissions) {
  const std::vector<Finding> findings =
      judge_software({.device_nodes = {{"/dev/nvidiactl", false, true}}, .container = "Docker"}, {});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0].message, HasSubstr("device cgroup"));
  EXPECT_THAT(findings[0].advice.value(), AllOf(HasSubstr("Restart the container"), Not(HasSubstr("video"))));
  EXPECT_THAT(diagnosed({.cuda_error = 100, .blocked_by_cgroup = true}).advice.value(),
              HasSubstr("Restart the container"));
}

TEST(FreeMemory, OfAnIntegratedGpuIncludesThePageCache) {
  EXPECT_EQ(usable_device_bytes(2, /*integrated=*/true, 100), 100);
  EXPECT_EQ(usable_device_bytes(2, /*integrated=*/false, 100), 2);
}

TEST(OtherProcesses, AreIdleOnlyIfTheLinkIsQuietToo) {
  OtherProcesses others{.were_there_first = true, .utilization = 0, .pcie_gb_per_second = 0.001};
  EXPECT_EQ(are_idle(others), true);
  others.pcie_gb_per_second = 25;
  EXPECT_EQ(are_idle(others), false);
  EXPECT_EQ(are_idle({.were_there_first = true}), std::nullopt);
}

}  // namespace
}  // namespace cudaprobe::test
