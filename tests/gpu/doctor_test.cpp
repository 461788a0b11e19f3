// `doctor`, telemetry and the start-up comparisons. These expect a healthy GPU with no other user.
#include <chrono>
#include <thread>

#include "fixtures.hpp"
#include "kernels/preemption.hpp"
#include "probes/doctor/requests.hpp"
#include "probes/matmul/plan.hpp"
#include "probes/workloads.hpp"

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

// Skips its third run, so that the poison stays.
class FaultyOnce : public Workload {
 public:
  explicit FaultyOnce(Workload& sound) : sound_(&sound) {}
  void poison() override { sound_->poison(); }
  void run() override {
    if (++runs_ != 3) sound_->run();
  }
  Check verify() override { return sound_->verify(); }
  Stopwatch& stopwatch() override { return sound_->stopwatch(); }

 private:
  Workload* sound_;
  int runs_ = 0;
};

TEST_F(DoctorOnGpu, StressCatchesOneWrongProductAmongMany) {
  const Plan plan = plan_matmul({.sizes = {{256, 256, 256}}, .dtypes = {"fp32"}, .kernels = {"tuned"}}, device());
  const auto sound = make_workload(gpu(), plan.at(0).at(0).result);
  FaultyOnce faulty(*sound);
  const StressSlice slice = run_stress_slice(gpu(), faulty, 0.2);
  EXPECT_GT(slice.products, 3);
  EXPECT_EQ(slice.wrong_products, 1);
  EXPECT_THAT(slice.first_fault.value(), HasSubstr("wrong elements"));
}

TEST_F(DoctorOnGpu, ASecondProcessIsReportedAsIdleOrAsSpoilingTheFigures) {
  const Words copy{"memcpy", "--memory", "pinned", "--direction", "h2d", "--size", "1MiB"};
  // This process is the second one. NVML's utilization looks up to a second back.
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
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
  const Finished doctor = run_cudaprobe({"doctor", "-d", "0", "--strict", "--json"});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(codes_above_info(doctor.report()), ElementsAre("gpu_shared"));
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
  EXPECT_EQ(report.findings.back().code, "nvml_unavailable");
  EXPECT_FALSE(report.checkup.value().checkups.at(0).health);
  expect_all_verified(report.results, 4);
  EXPECT_FALSE(report.results.at(0).telemetry.value().throttle_reasons);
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
