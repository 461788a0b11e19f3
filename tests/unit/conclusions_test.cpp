#include <set>

#include "app/catalog.hpp"
#include "cuda/diagnosis.hpp"
#include "io/report_file.hpp"
#include "judge/conclusions.hpp"
#include "probes/memcpy/transfer_curve.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

Result block_taking(int64_t threads, const std::vector<double>& seconds) {
  Result result = make_result("sweep", "kernel", {{"block", Shape{threads, 1, 1}}}, units::microseconds);
  result.verified = true;
  result.sweep = SweepFacts{.occupancy_api_threads = 1024};
  set_samples(result, seconds);
  return result;
}

TEST(Ranking, SharesFirstPlaceWithinNoiseAndNeverRanksAFailure) {
  Report report;
  report.results = {block_taking(32, {1e-6}),
                    block_taking(64, {100.5e-6}),
                    block_taking(128, {100e-6}),
                    block_taking(256, {120e-6}),
                    block_taking(512, {97e-6, 103e-6, 109e-6}),
                    block_taking(1024, {102e-6})};
  set_failure(report.results[0], Status::wrong_result, "wrote nothing");
  draw_conclusions(report, probe_criteria());
  std::vector<std::optional<int64_t>> ranks;
  ranks.reserve(report.results.size());
  for (const Result& result : report.results) ranks.push_back(result.sweep->rank);
  EXPECT_THAT(ranks, ElementsAre(std::nullopt, 1, 1, 5, 1, 4));
  EXPECT_EQ(report.findings.at(0).message,
            "Use block 128 (100 us). Tied with it: 64 and 512. It is 20.0% faster than 256 threads. "
            "The occupancy API would pick 1024 threads, which takes 2.0% longer.");
}

TEST(Ranking, KeepsTheCustomaryBlockAmongTies) {
  Report report;
  report.results = {block_taking(96, {100e-6}), block_taking(256, {100.5e-6})};
  draw_conclusions(report, probe_criteria());
  EXPECT_THAT(report.findings.at(0).message, AllOf(HasSubstr("Use block 256"), HasSubstr("keep 256")));
}

TEST(Ranking, GivesEachSizeItsWinnerAndASpeedUpItsDoubt) {
  Report report;
  const auto add = [&](int64_t size, int64_t threads, double seconds, const char* against = nullptr) {
    Result& result = report.results.emplace_back(block_taking(threads, std::vector(6, seconds)));
    result.params["size"] = Shape{size};
    if (against != nullptr) result.params["against"] = against;
  };
  add(10, 64, 1e-6);
  add(10, 128, 2e-6);
  add(99, 64, 9e-6);
  add(99, 128, 4e-6);
  add(99, 32, 3e-6, "old.cu");
  draw_conclusions(report, probe_criteria());
  ASSERT_EQ(report.findings.size(), 3U);
  EXPECT_THAT(report.findings[0].message, HasSubstr("At size 10: Use block 64"));
  EXPECT_THAT(report.findings[1].message, HasSubstr("At size 99: Use block 128"));
  EXPECT_THAT(report.findings[2].message, HasSubstr("Against old.cu, it is slower: a speed-up of 0.75 +/- 0.01"));
  EXPECT_FALSE(report.results[4].sweep->rank);
}

TEST(Ranking, AdmitsToUncheckedOutput) {
  Report report;
  report.results = {block_taking(64, {1e-6})};
  report.results[0].verified.reset();
  draw_conclusions(report, probe_criteria());
  EXPECT_THAT(report.findings.at(0).message, AllOf(HasSubstr("The only block measured"), HasSubstr("unchecked")));
}

TEST(Conclusions, FlagOnlyAResultAboveItsPeak) {
  Report report = recorded_bench();
  report.findings.clear();
  for (Result& result : report.results) {
    // The false 1424 GB/s that managed pages give when they are not moved back.
    if (result.id == "memcpy/h2d/bytes=268435456/memory=managed") set_samples(result, {188.5e-6});
  }
  draw_conclusions(report, probe_criteria());
  std::erase_if(report.findings, [](const Finding& finding) { return finding.severity == Severity::info; });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].message,
              HasSubstr("Managed copy to the GPU, 256 MiB reads 1424 GB/s, above the physical peak of 63.0"));
}

// The advice under each code, for a real `init-cost --all` on an H100 after `change`.
std::map<std::string, std::string> startup_advice(const std::function<void(Result&)>& change) {
  Report report = load_reports(source_path("tests/data/doctor/h100-init-cost-all.json")).front();
  report.findings.clear();
  for (Result& result : report.results) change(result);
  draw_conclusions(report, probe_criteria());
  std::map<std::string, std::string> advice;
  for (const Finding& finding : report.findings) advice[finding.code] = finding.message + " " + finding.advice.value();
  return advice;
}

TEST(StartupAdvice, FollowsTheMeasuredDifferences) {
  auto advice = startup_advice([](Result&) {});
  EXPECT_THAT(advice["module_loading"], HasSubstr("220 ms with lazy loading and 2.78 s with eager. Keep"));
  EXPECT_THAT(advice["startup_api"], HasSubstr("gain nothing"));
  EXPECT_THAT(advice["ptx_compilation"], AllOf(HasSubstr("-arch=native"), HasSubstr("CUDA_CACHE_PATH")));

  advice = startup_advice([](Result& result) {
    if (result.id == "init-cost/cublas-handle/loading=eager") set_samples(result, {0.004});
    if (result.id == "init-cost/cublas-first-product/loading=eager") set_samples(result, {0.132});
    if (result.id == "init-cost/first-kernel/api=driver/loading=lazy") set_samples(result, {0.150});
    if (result.id == "init-cost/module-load/cache=warm/code=ptx") set_samples(result, {0.139});
  });
  EXPECT_THAT(advice["module_loading"], HasSubstr("no clear difference"));
  EXPECT_THAT(advice["startup_api"], HasSubstr("sooner on the driver API"));
  EXPECT_THAT(advice["ptx_compilation"], Not(HasSubstr("CUDA_CACHE_PATH")));
}

TEST(StartupAdvice, SaysNothingOfALibraryThatWasMissing) {
  auto advice = startup_advice([](Result& result) {
    if (result.name.starts_with("cublas")) set_failure(result, Status::skipped, "not available");
  });
  EXPECT_FALSE(advice.contains("cublas_warm_up"));
  EXPECT_THAT(advice["module_loading"], AllOf(HasSubstr("first kernel"), Not(HasSubstr("cuBLAS"))));
}

TEST(TransferCurve, FindsTheSizeOfHalfTheRate) {
  // With 10 us of latency at 50 GB/s, it is the 500 kB that take as long as the latency.
  std::vector<Result> results;
  for (int64_t bytes = 4 << 10; bytes <= int64_t{4} << 30; bytes *= 4) {
    results.push_back(make_result("memcpy", "h2d", {{"bytes", bytes}}, units::gigabytes_per_second));
    results.back().work.bytes = bytes;
    set_samples(results.back(), {10e-6 + static_cast<double>(bytes) / 50e9});
  }
  TransferCurve curve = transfer_curves(group_results(results).at(0)).at(0);
  EXPECT_NEAR(curve.half_rate_bytes().value(), 500e3, 500);
  curve.points.erase(curve.points.begin(), curve.points.begin() + 5);
  EXPECT_FALSE(curve.half_rate_bytes());
}

TEST(Diagnosis, GivesEachErrorItsOwnCause) {
  const std::map<int, std::string> codes{
      {34, "stub_driver"},         {35, "driver_too_old"},        {46, "device_busy"},     {100, "no_device"},
      {209, "no_kernel_image"},    {222, "ptx_too_new"},          {802, "fabric_manager"}, {803, "driver_mismatch"},
      {804, "compat_unsupported"}, {999, "driver_unknown_error"}, {304, "driver_error"}};
  std::set<std::string> advice;
  for (const auto& [number, code] : codes) {
    const ErrorInfo error = diagnose({.cuda_error = number, .library_path = "/lib/libcuda.so.1"});
    EXPECT_EQ(error.code, code);
    EXPECT_TRUE(advice.insert(error.advice.value()).second) << number;
  }
}

TEST(Diagnosis, TellsAMissingDriverFromAMissingGpu) {
  EXPECT_THAT(diagnose({.cuda_error = 35, .has_nvidia_hardware = true}).advice.value(), HasSubstr("Install"));
  EXPECT_THAT(diagnose({.cuda_error = 35}).message, HasSubstr("no NVIDIA GPU"));
  EXPECT_THAT(diagnose({.cuda_error = 35, .wsl = true}).advice.value(), HasSubstr("in Windows"));
}

}  // namespace
}  // namespace cudaprobe::test
