// `doctor`, telemetry and the start-up comparisons. These expect a healthy GPU with no other user.
#include <atomic>
#include <thread>

#include "app/catalog.hpp"
#include "base/format.hpp"
#include "doctor/burn_in.hpp"
#include "doctor/doctor.hpp"
#include "doctor/plan.hpp"
#include "doctor/requests.hpp"
#include "fixtures.hpp"
#include "judge/conclusions.hpp"
#include "kernels/preemption.hpp"
#include "probes/registry/workloads.hpp"

namespace cudaprobe::test {
namespace {

Words codes_above_info(const Report& report) {
  Words codes;
  for (const Finding& finding : report.findings) {
    if (finding.severity != Severity::info) codes.push_back(finding.code);
  }
  return codes;
}

// A library that cannot load hides the real one.
Variables without_nvml(const Scratch& scratch) {
  scratch.write("libnvidia-ml.so.1", "");
  return {{"LD_LIBRARY_PATH", scratch.path() + ":" + environment_variable("LD_LIBRARY_PATH").value_or("")}};
}

using DoctorOnGpu = OnGpu;
using DoctorCommand = WithGpu;

TEST_F(DoctorOnGpu, TheMemoryTestFindsOneFlippedBitInAnyChunk) {
  const MemoryTest test(gpu(), {.bytes = (int64_t{1} << 30) + 4099});
  ASSERT_EQ(test.chunks().size(), 2U);
  EXPECT_EQ(test.run().verified, true);
  EXPECT_EQ(test.check(2).verified, false) << "the complement of what was written";
  for (const Buffer& chunk : test.chunks()) {
    test.write(0);
    std::byte value{};
    gpu().copy(&value, chunk.data() + chunk.bytes() - 1, 1);
    value ^= std::byte{0x80};
    gpu().copy(chunk.data() + chunk.bytes() - 1, &value, 1);
    EXPECT_THAT(test.check(0).reason,
                HasSubstr("words: 1, the first at index " + std::to_string(chunk.bytes() / 8 - 1)));
  }
}

// Changes one byte of one product, after this long.
class FaultyOnce : public GpuWorkload {
 public:
  FaultyOnce(Gpu& gpu, std::unique_ptr<GpuWorkload> sound, const double& fault_at)
      : GpuWorkload(gpu), sound_(std::move(sound)), fault_at_(&fault_at) {}
  void run() override {
    sound_->run();
    if (seconds_now() < *fault_at_ || std::exchange(has_faulted_, true)) return;
    CUDA_CHECK(cudaMemsetAsync(output().data + 8001, 0x7B, 1, gpu().stream()));
  }
  Check verify() override { return sound_->verify(); }
  OutputBytes output() const override { return sound_->output(); }

 private:
  std::unique_ptr<GpuWorkload> sound_;
  const double* fault_at_;
  bool has_faulted_ = false;
};

TEST_F(DoctorOnGpu, StressReportsOneWrongProductWithItsTime) {
  const Result planned = plan_stress(device()).back();
  double fault_at = std::numeric_limits<double>::infinity();
  BurnIn burn_in(gpu(), std::make_unique<FaultyOnce>(gpu(), make_workload(gpu(), planned), fault_at));
  std::vector<StressSlice> slices{burn_in.run_until(0.4, false)};
  fault_at = seconds_now();
  slices.push_back(burn_in.run_until(0.8, false));
  slices.push_back(burn_in.run_until(1, true));
  const StressRun run = total_stress(planned, slices);
  EXPECT_GT(run.products, 10);
  EXPECT_EQ(run.wrong_products, 1);
  EXPECT_GE(run.wrong_at_seconds, 0.4);
  EXPECT_LE(run.wrong_at_seconds, slices[0].seconds + slices[1].seconds);
  EXPECT_THAT(stress_results(planned, slices).back().reason.value(),
              AllOf(HasSubstr(format_duration(*run.wrong_at_seconds) + " into the run"),
                    HasSubstr("words: 1, the first at index 1000")));
}

TEST_F(DoctorOnGpu, StressFindsABitThatFlippedInMemory) {
  BurnIn burn_in(gpu(), make_workload(gpu(), plan_stress(device()).back()));
  const Buffer& slot = burn_in.slots().front();
  EXPECT_GT(std::ssize(burn_in.slots()) * slot.bytes(), *device().memory_bytes / 3);
  EXPECT_EQ(burn_in.run_until(0.1, false).wrong_products, 0);
  std::byte value{};
  gpu().copy(&value, slot.data(), 1);
  value ^= std::byte{1};
  gpu().copy(slot.data(), &value, 1);
  const StressSlice last = burn_in.run_until(0.2, true);
  EXPECT_EQ(last.wrong_products, 1);
  EXPECT_THAT(last.first_fault.value(), HasSubstr("stay in memory"));
}

TEST_F(DoctorCommand, TwoWorkersBurnInOneGpuAtOnce) {
  Report report{.devices = {device()}};
  std::array<std::optional<StressRun>, 2> runs;
  std::atomic<size_t> next = 0;
  Supervisor(report, std::nullopt).on_each_at_once({device(), device()}, [&](Supervisor& own, const DeviceInfo& gpu) {
    run_stress(own, gpu, 2, runs.at(next++));
  });
  for (const auto& run : runs) {
    EXPECT_GT(run.value().products, 0);
    EXPECT_EQ(run->wrong_products, 0);
  }
  ASSERT_EQ(report.results.size(), 4U);
  const auto saw_the_other = [](const Result& result) {
    return result.telemetry.value().other_processes.value_or(1) > 0;
  };
  EXPECT_TRUE(saw_the_other(report.results[0]) && saw_the_other(report.results[2]));
}

TEST_F(DoctorCommand, TakesACountLimitsAndABaseline) {
  const Finished quick = run_cudaprobe({"doctor", "--quick", "--expect-count", "99"});
  EXPECT_EQ(quick.status, 1);
  EXPECT_THAT(quick.out, ::testing::MatchesRegex("FAIL: gpus_missing: [0-9]+ of the 99 [^\n]*\n"));
  const Scratch scratch;
  EXPECT_EQ(run_cudaprobe({"doctor", "-d", "0", "-o", scratch.path("base.json")}).status, 0);
  const Finished gated =
      run_cudaprobe({"doctor", "-d", "0", "--baseline", scratch.path("base.json"), "--min", "matmul=9000"});
  EXPECT_EQ(gated.status, 1);
  EXPECT_THAT(join(split(gated.out, "\n"), " "),
              AllOf(HasSubstr("1 limit missed"), HasSubstr("measured 3 times"), HasSubstr("a failed gate")));
  const Finished sick =
      run_cudaprobe({"doctor", "--min", "matmul=0.001", "--expect-count", "99", "--memory-test", "16MiB", "--json"});
  EXPECT_FALSE(sick.report().comparison.value().passed);
  EXPECT_THAT(sick.report().comparison->faults, ElementsAre(HasSubstr("gpus_missing")));
}

TEST_F(DoctorOnGpu, QuickPassesAGpuThatIsFull) {
  const Buffer all = Buffer::device(free_device_bytes() - (64 << 20));
  const Finished run = run_cudaprobe({"doctor", "-d", "0", "--quick"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, ::testing::StartsWith("OK: 1 GPU, 1 too busy"));
}

TEST_F(DoctorOnGpu, TheKernelTestSaysWhenItLacksMemory) {
  Report report;
  Supervisor supervisor(report, std::nullopt);
  Worker& worker = supervisor.worker_on(device());
  EXPECT_FALSE(worker.ask(KernelTestRequest{plan_kernel_test(device())}, 60).out_of_memory);
  const Buffer all = Buffer::device(free_device_bytes() - (32 << 20));
  // A larger product, since the worker still holds the matrices of the first.
  EXPECT_TRUE(worker.ask(KernelTestRequest{plan_load(device()).back().front().result}, 60).out_of_memory);
}

TEST_F(DoctorOnGpu, AProcessThatOnlyHoldsMemoryIsNotBlamedForOurLastRun) {
  for (int run = 0; run < 2; ++run) EXPECT_THAT(codes_above_info(succeed({"matmul", "--kernel", "tuned"})), IsEmpty());
}

TEST_F(DoctorOnGpu, AProcessThatHasJustBegunToCopySpoilsTheFigures) {
  constexpr int64_t bytes = 256 << 20;
  const Buffer from = Buffer::pinned(bytes);
  const Buffer to = Buffer::device(bytes);
  Report report{.devices = {device()}};
  Supervisor supervisor(report, std::nullopt);
  supervisor.worker_on(device());
  const std::jthread copies([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) gpu().copy(to.data(), from.data(), bytes);
  });
  supervisor.run(device(), {plan_load(device()).front()});
  draw_conclusions(report, probe_criteria());
  EXPECT_THAT(codes_above_info(report), ElementsAre("gpu_shared"));
}

// Told that it is under MPS, the supervisor lets a worker that missed its deadline finish and leave by itself.
TEST_F(DoctorCommand, UnderMpsAWorkerFinishesItsKernelsBeforeItEnds) {
  DeviceInfo under_mps = device();
  under_mps.mps = true;
  Report report;
  Supervisor supervisor(report, std::nullopt);
  Worker& worker = supervisor.worker_on(under_mps);
  worker.ask(StressSetupRequest{{plan_stress(under_mps).back()}}, 60);
  const double start = seconds_now();
  EXPECT_THROW(worker.ask(StressRequest{1.5, true}, 0.1), CaseFailure);
  supervisor.release_gpu();
  EXPECT_GE(seconds_now() - start, 1.5);
}

TEST_F(DoctorOnGpu, ASecondProcessIsReportedAsIdleOrAsSpoilingTheFigures) {
  const Words copy{"memcpy", "--memory", "pinned", "--direction", "h2d", "--size", "1MiB"};
  // This process is the second one.
  const Report beside_idle = succeed(copy);
  EXPECT_THAT(codes_above_info(beside_idle), IsEmpty());
  EXPECT_EQ(beside_idle.results.at(0).telemetry.value().other_processes.value_or(1), 1);

  const Buffer seen = Buffer::device(sizeof(kernels::Preemption));
  const std::jthread load([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      gpu().enqueue(kernels::watch_for_preemption(50'000'000, seen.data<kernels::Preemption>()));
      gpu().synchronize();
    }
  });
  EXPECT_THAT(codes_above_info(succeed(copy)), ElementsAre("gpu_shared"));
  const Scratch scratch;
  EXPECT_THAT(codes_above_info(succeed(copy, without_nvml(scratch))), ElementsAre("gpu_shared"));
  EXPECT_THAT(run_cudaprobe({"doctor", "-d", "0", "--quick"}).out, ::testing::StartsWith("OK: 1 GPU"));
  const Finished doctor = run_cudaprobe({"doctor", "-d", "0", "--strict", "--json"});
  EXPECT_EQ(doctor.status, 1);
  Words codes = codes_above_info(doctor.report());
  // The tests need not run as root.
  std::erase(codes, "xid_unchecked");
  EXPECT_THAT(codes, ElementsAre("gpu_shared"));
}

TEST_F(DoctorCommand, PassesAHealthyGpuWithStressAndAllOfItsMemory) {
  const Report report = succeed({"doctor", "-d", "0", "--stress", "1s", "--memory-test", "all"});
  EXPECT_THAT(codes_above_info(report), IsEmpty());
  const GpuCheckup& gpu = report.checkup.value().checkups.at(0);
  ASSERT_EQ(gpu.checks.size(), 3U);
  EXPECT_GT(gpu.checks.back().bytes, *device().memory_bytes / 4);
  EXPECT_GT(gpu.stress.value().products, 0);
  EXPECT_EQ(gpu.stress->wrong_products, 0);
  ASSERT_EQ(report.results.size(), 6U);
  for (const Result& result : report.results) {
    EXPECT_EQ(result.verified, true) << result.id;
    EXPECT_EQ(result.telemetry.value().readings > 0, gpu.health.has_value()) << result.id;
    EXPECT_EQ(result.telemetry->other_processes.value_or(0), 0) << result.id;
  }
}

TEST_F(DoctorCommand, WorksWithoutNvmlAndSaysWhenTheMemoryTestDoesNotFit) {
  const Scratch scratch;
  const Finished run = run_cudaprobe({"doctor", "-d", "0", "--memory-test", "64TiB", "--json"}, without_nvml(scratch));
  EXPECT_EQ(run.status, 4);
  const Report report = run.report();
  EXPECT_THAT(report.error.value().message, HasSubstr("does not fit"));
  EXPECT_THAT(codes_above_info(report), ElementsAre("check_not_run"));
  EXPECT_THAT(report.findings, Contains(::testing::Field(&Finding::code, "nvml_unavailable")));
  EXPECT_FALSE(report.checkup.value().checkups.at(0).health);
  expect_all_verified(report.results, 4);
  EXPECT_FALSE(report.results.at(0).telemetry.value().throttle_reasons);
}

TEST_F(DoctorCommand, OnlyTheFirstRankToClaimAGpuGetsIt) {
  if (!std::filesystem::exists("/sys/bus/pci/devices/" + device().pci_address.value()) || device().mig == true)
    GTEST_SKIP() << "this GPU has no folder of its own in /sys";
  EXPECT_TRUE(claim_gpu(device()));
  EXPECT_FALSE(claim_gpu(device()));
}

TEST_F(DoctorCommand, LaunchesAreNeverPolled) {
  for (const Result& result : succeed({"launch"}).results) EXPECT_EQ(result.telemetry.value().readings, 0);
}

TEST_F(DoctorCommand, StartupComparisonsAreVerifiedAndLeaveTheUsersCacheAlone) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch.path("tmp"));
  const Report report =
      succeed({"init-cost", "--all"}, {{"CUDA_CACHE_PATH", scratch.path("cache")}, {"TMPDIR", scratch.path("tmp")}});
  ASSERT_EQ(report.results.size(), 23U);
  for (const Result& result : report.results) {
    if (!result.name.starts_with("cublas") || result.status != Status::skipped) expect_verified(result);
    EXPECT_FALSE(result.telemetry) << result.id;
  }
  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch.path())) {
    EXPECT_TRUE(entry.is_directory() || entry.path().filename() == "index") << entry.path();
  }
}

}  // namespace
}  // namespace cudaprobe::test
