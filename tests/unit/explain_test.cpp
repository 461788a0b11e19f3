// The rules of `sweep --explain`, on counters that were recorded on an H100 and an H200.

#include "counted_launches.hpp"
#include "counters/profiler_api.hpp"
#include "hardware/architecture.hpp"

namespace cudaprobe::test {
namespace {

TEST(Explain, EachKernelGetsItsCauseAndNoOther) {
  const std::map<std::string, std::string> expected{
      {"streaming", "memory_bound at_limit"},
      {"strided", "memory_bound uncoalesced headroom"},
      {"conflicting", "memory_bound bank_conflicts headroom"},
      {"diverging", "compute_bound divergent headroom"},
      {"spilling", "memory_bound spills headroom"},
      {"computing", "compute_bound at_limit"},
      {"chasing", "latency_bound headroom"},
      {"striding, 8 blocks", "latency_bound small_grid headroom"},
      {"striding, 132 blocks", "latency_bound small_grid headroom"},
      {"long_blocks, 133", "compute_bound last_wave headroom"},
      {"long_blocks, 280", "compute_bound last_wave headroom"},
      {"uneven", "compute_bound uneven_blocks headroom"},
      {"padded", "memory_bound headroom"},
      {"conflicting, 2^22", "memory_bound bank_conflicts headroom"},
      {"records", "memory_bound at_limit"},
      {"staging", "memory_bound at_limit"},
      {"matmul-fp32", "compute_bound at_limit"},
      {"matmul-bf16", "compute_bound headroom"},
      {"rereading", "memory_bound excess_traffic headroom"},
      {"counting", "memory_bound atomic_contention headroom"},
      {"sum by atomics", "latency_bound atomic_contention headroom"},
      {"histogram in shared memory", "latency_bound headroom"},
      {"hashing", "compute_bound at_limit"},
      {"doubles", "compute_bound at_limit"},
      {"halves", "compute_bound at_limit"},
      {"sines", "compute_bound at_limit"},
      {"computing, blocks of 8", "compute_bound partial_warps headroom"},
      {"saxpy", "memory_bound headroom"},
      {"saxpy, blocks of 32", "latency_bound low_occupancy headroom"},
      {"saxpy, 48 KiB shared", "latency_bound low_occupancy headroom"},
      {"saxpy, 10240 elements", "latency_bound small_grid launch_overhead headroom"},
      {"reduction by modulo", "compute_bound headroom"},
      {"reduction by strided index", "memory_bound bank_conflicts headroom"},
      {"reduction by halving", "memory_bound headroom"},
      {"random gather", "memory_bound uncoalesced headroom"},
      {"random gather in L2", "memory_bound uncoalesced headroom"},
      {"indexed local array", "memory_bound local_memory headroom"},
      {"3x3 stencil", "latency_bound headroom"},
      {"wmma from global memory", "memory_bound uncoalesced headroom"},
      {"two passes around a grid sync", "latency_bound headroom"},
      {"transposeNaive", "memory_bound uncoalesced headroom"},
      {"transposeCoalesced", "memory_bound bank_conflicts headroom"},
      {"transposeNoBankConflicts", "memory_bound headroom"},
      {"transposeCoalesced, 1024", "memory_bound bank_conflicts headroom"},
      {"transposeNoBankConflicts, 1024", "latency_bound launch_overhead headroom"},
      {"sgemm_naive", "memory_bound uncoalesced headroom"},
      {"sgemm_global_mem_coalesce", "memory_bound headroom"},
      {"sgemm_shared_mem_block", "memory_bound headroom"},
      {"sgemm2DBlocktiling", "memory_bound bank_conflicts headroom"},
      {"sgemmVectorize", "memory_bound bank_conflicts headroom"},
      {"serial_kernel", "latency_bound serial headroom"},
      {"limiter_flips, 32x8", "latency_bound headroom"},
      {"limiter_flips, 128x2", "memory_bound headroom"},
      {"limiter_flips, 256x1", "memory_bound headroom"},
  };
  ASSERT_EQ(recorded_counters().at("launches").size(), expected.size());
  for (const Json& launch : recorded_counters().at("launches")) {
    const auto name = launch.at("name").get<std::string>();
    EXPECT_EQ(diagnosis_codes(explained(name)), expected.at(name)) << name;
  }
}

TEST(Explain, WorkIsCountedWithoutBeingStated) {
  const auto copy = explained("streaming").results.front().metrics;
  EXPECT_NEAR(copy.at("dram_read_bytes"), 1 << 28, 1 << 18);
  EXPECT_EQ(copy.at("requested_bytes"), 1 << 29);
  EXPECT_NEAR(copy.at("dram_share_of_peak"), 0.85, 0.01);
  EXPECT_EQ(copy.at("load_sectors_per_request"), 16);
  EXPECT_EQ(copy.at("load_ideal_sectors_per_request"), 16);

  const auto product = explained("sgemm_shared_mem_block").results.front().metrics;
  EXPECT_NEAR(product.at("fp32_flops") / (2.0 * (1 << 30)), 1, 0.002);
  // Its only fp16 instruction loads a constant.
  EXPECT_FALSE(product.contains("fp16_flops"));
  EXPECT_NEAR(explained("halves").results.front().metrics.at("fp16_flops") / (4.0 * 4 * 512 * (1 << 21)), 1, 0.01);
  EXPECT_NEAR(explained("wmma from global memory").results.front().metrics.at("tensor_fp16_flops") / (2.0 * (1 << 30)),
              1, 1e-6);
  EXPECT_EQ(explained("matmul-bf16").results.front().metrics.at("tensor_bf16_flops"), 2.0 * 2048 * 2048 * 2048);
}

TEST(Explain, MovedBytesAreKeptApartFromNeededOnes) {
  const Report report = explained("strided");
  const auto& metrics = report.results.front().metrics;
  EXPECT_EQ(metrics.at("needed_bytes"), 32 << 20);
  EXPECT_GT(metrics.at("dram_bytes"), 8 * metrics.at("needed_bytes"));
  EXPECT_THAT(finding_text(report, "measured_work"), HasSubstr("78% of peak) at device memory, but needs only 32 MiB"));
  EXPECT_THAT(finding_text(report, "uncoalesced"), HasSubstr("load touches 32.0 sectors where 4.0 would do"));
}

TEST(Explain, StatedBytesShowTrafficThatIsNotNeeded) {
  Result result = counted_launch("streaming").with_metrics();
  result.work.bytes = 1 << 27;
  EXPECT_EQ(diagnosis_codes(explained({result})), "memory_bound excess_traffic headroom");
}

TEST(Explain, NoBetterVersionBeatsTheStatedGain) {
  for (const auto& [slow, fast] : {std::pair{"transposeNaive", "transposeNoBankConflicts"},
                                   {"transposeCoalesced", "transposeNoBankConflicts"},
                                   {"sgemm_naive", "sgemm_shared_mem_block"},
                                   {"sgemm2DBlocktiling", "sgemmVectorize"},
                                   {"reduction by modulo", "reduction by halving"}}) {
    const Result before = explained(slow).results.front();
    EXPECT_GT(before.metrics.at("max_speedup_ratio"), *before.value / *counted_launch(fast).result.value) << slow;
  }
}

TEST(Explain, AgainstSaysWhatChanged) {
  const Report report = explained({counted_launch("transposeCoalesced", "old").with_metrics(),
                                   counted_launch("transposeNoBankConflicts").with_metrics()});
  EXPECT_EQ(diagnosis_codes(report), "memory_bound headroom what_changed");
  EXPECT_THAT(finding_text(report, "what_changed"),
              AllOf(HasSubstr("old at block 256 is limited by L1"), HasSubstr("bank conflicts go from 16.4 million to"),
                    Not(HasSubstr("sectors"))));
}

TEST(Explain, AnEarlierWriteBackIsNoChange) {
  const Result before = counted_launch("conflicting, 2^22", "old").with_metrics();
  const Result after = counted_launch("padded").with_metrics();
  ASSERT_GT(after.metrics.at("dram_bytes"), 1.25 * before.metrics.at("dram_bytes"));
  EXPECT_THAT(finding_text(explained({before, after}), "what_changed"),
              AllOf(HasSubstr("bank conflicts go from"), Not(HasSubstr("device-memory"))));
}

TEST(Explain, TheWinnerIsComparedWithTheCustomaryBlock) {
  Report report{.results = {counted_launch("saxpy, blocks of 32").result, counted_launch("saxpy").result,
                            counted_launch("saxpy, 48 KiB shared").result}};
  const auto rows = [&] { return choose_explained_rows(report, group_results(report.results).front(), {}); };
  EXPECT_EQ(rows().in_full, &report.results[2]);
  EXPECT_EQ(rows().compared, &report.results[1]);
  report.results.pop_back();
  EXPECT_EQ(rows().in_full, &report.results[1]);
  EXPECT_EQ(rows().compared, nullptr);
}

TEST(Explain, AMissingCounterGivesNoDiagnosisAndKeepsTheRest) {
  for (const char* lacking :
       {"smsp__sass_data_bytes_mem_global_op_st.sum", "l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
        "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"}) {
    CountedLaunch launch = counted_launch("strided");
    ASSERT_EQ(launch.raw.erase(lacking), 1U);
    const Report report = explained({launch.with_metrics()});
    EXPECT_EQ(diagnosis_codes(report), "estimated_work counters_unavailable") << lacking;
    EXPECT_EQ(report.results.front().metrics.at("load_sectors_per_request"), 32);
    EXPECT_EQ(count_findings(report, Severity::error), 0);
  }
}

TEST(Explain, AHitRateIsNeverAboveOne) {
  CountedLaunch launch = counted_launch("streaming");
  launch.raw.at("lts__t_sector_hit_rate.pct") = 101;
  EXPECT_EQ(launch.with_metrics().metrics.at("l2_hit_rate"), 1);
  launch.raw.at("lts__t_sector_hit_rate.pct") = 214;
  EXPECT_FALSE(launch.with_metrics().metrics.contains("l2_hit_rate"));
  EXPECT_EQ(diagnosis_codes(explained({launch.with_metrics()})), "memory_bound at_limit");
}

TEST(Explain, LoadsThatThePatchedKernelMissedAreNotUncoalesced) {
  CountedLaunch launch = counted_launch("staging");
  launch.raw.at("smsp__sass_data_bytes_mem_global_op_ldgsts.sum") = 0;
  EXPECT_EQ(diagnosis_codes(explained({launch.with_metrics()})), "estimated_work counters_unavailable");
}

TEST(Explain, CountersOfADifferentRunExplainNothing) {
  Result result = counted_launch("streaming").with_metrics();
  set_samples(result, {2 * result.seconds.front()});
  const Report report = explained({result});
  EXPECT_EQ(diagnosis_codes(report), "estimated_work counters_unavailable");
  EXPECT_THAT(finding_text(report, "counters_unavailable"), HasSubstr("under the profiler"));
}

TEST(Explain, WithoutCountersTimingAndResourcesGiveNoLimiter) {
  const Report streaming = explained({counted_launch("streaming").result});
  EXPECT_EQ(diagnosis_codes(streaming), "estimated_work");
  EXPECT_THAT(finding_text(streaming, "estimated_work"), HasSubstr("If it moves its buffers' 512 MiB once"));
  for (const auto& [name, cause] : {std::pair{"spilling", "register spills"},
                                    {"striding, 8 blocks", "it has 8 for 132 SMs"},
                                    {"saxpy, 48 KiB shared", "the limit on shared memory"},
                                    {"computing, blocks of 8", "partly filled warps"}}) {
    const Report report = explained({counted_launch(name).result});
    EXPECT_EQ(diagnosis_codes(report), "estimated_work possible_cause") << name;
    EXPECT_THAT(finding_text(report, "possible_cause"), HasSubstr(cause));
  }
  Result partly_used = counted_launch("streaming").result;
  partly_used.metrics[buffer_bytes_metric] *= 2;
  EXPECT_THAT(finding_text(explained({partly_used}), "estimated_work"),
              AllOf(HasSubstr("only a part"), Not(HasSubstr("GB/s"))));
}

// Recorded launches, less what GB10, Thor, Orin or a MIG instance would lack.
TEST(Explain, WithoutDeviceMemoryOnlyItsOwnRulesAreDropped) {
  std::vector<DeviceInfo> without_peaks = counted_gpus();
  for (DeviceInfo& device : without_peaks) device.peaks.memory_gb_per_second.reset();
  for (const auto& [name, codes] : {std::pair{"conflicting", "memory_bound bank_conflicts"},
                                    {"diverging", "compute_bound divergent headroom"},
                                    {"computing", "compute_bound at_limit"},
                                    {"chasing", "limiter_unknown"},
                                    {"saxpy, 48 KiB shared", "limiter_unknown"}}) {
    CountedLaunch launch = counted_launch(name);
    EXPECT_EQ(diagnosis_codes(explained({launch.with_metrics()}, without_peaks)), codes) << name;
    std::erase_if(launch.raw, [](const auto& counter) { return counter.first.starts_with("dram__"); });
    const Report report = explained({launch.with_metrics()});
    EXPECT_EQ(diagnosis_codes(report), codes) << name;
    EXPECT_FALSE(report.results.front().metrics.contains("needed_bytes"));
  }
  const Report streaming = explained({counted_launch("streaming").with_metrics()}, without_peaks);
  EXPECT_THAT(finding_text(streaming, "memory_bound"), HasSubstr("L2 or the memory behind it"));
  EXPECT_FALSE(streaming.results.front().metrics.contains("max_speedup_ratio"));
}

// The counts are made by hand, under the names that CUPTI lists for those chips.
TEST(Explain, EachAccumulatorHasItsPeakAndBlackwellsTypesAreCounted) {
  const auto main_type = [](const std::string& product, const RawCounters& raw) {
    DeviceInfo device = counted_gpus().front();
    device.name = product;
    device.compute_capability = "8.9";
    device.peaks.tensor_fp16_tflops = device.peaks.tensor_fp8_tflops = 100;
    Result result;
    add_counter_metrics(result, raw, device);
    return arithmetic_of(result, device).at(0);
  };
  const std::string tensor = "sm__ops_path_tensor_src_";
  const auto sums = [&](double fp16, double fp32) {
    return RawCounters{{tensor + "fp16_dst_fp16.sum", fp16}, {tensor + "fp16_dst_fp32.sum", fp32}};
  };
  const std::string geforce = "NVIDIA GeForce RTX 4090";
  EXPECT_EQ(main_type(geforce, sums(0, 8)).peak_tflops, 100);
  EXPECT_EQ(main_type(geforce, sums(8, 0)).peak_tflops, 200);
  EXPECT_DOUBLE_EQ(main_type(geforce, sums(8, 8)).peak_tflops.value(), 16 / (8 / 200.0 + 8 / 100.0));
  EXPECT_EQ(main_type("NVIDIA L4", sums(8, 0)).peak_tflops, 100);
  // Ada counts both of fp8's accumulators as one.
  EXPECT_FALSE(main_type(geforce, {{tensor + "fp8.sum", 8}}).peak_tflops);

  EXPECT_EQ(main_type("NVIDIA B200", {{tensor + "fp4_dst_fp32.sum", 8}}).type, "tensor fp4");
  RawCounters packed;
  for (const char* operation : {"fadd", "fmul", "ffma", "fadd2", "fmul2", "ffma2"})
    packed[std::string("smsp__sass_thread_inst_executed_op_") + operation + "_pred_on.sum"] = 1;
  EXPECT_EQ(main_type("NVIDIA B200", packed).flops, 4 + 8);
}

TEST(Explain, TuringAndLaterTakeTheNewestCupti) {
  DeviceInfo device = counted_gpus().front();
  device.compute_capability = "7.0";
  EXPECT_EQ(cupti_majors_for(device, {12, 13}), (std::vector{12, 13}));
  device.compute_capability = "7.5";
  EXPECT_EQ(cupti_majors_for(device, {12, 13}), (std::vector{13, 12}));
}

TEST(Explain, EachRefusalOfCuptiGetsItsOwnCause) {
  for (const auto& [code, cause] :
       {std::pair{41, "confidential"}, {42, "CMP"}, {43, "MIG"}, {44, "SLI"}, {45, "WSL"}}) {
    EXPECT_THAT([result = static_cast<CUptiResult>(code)] { check_cupti(result, "call"); },
                ::testing::ThrowsMessage<CuptiError>(HasSubstr(cause)));
  }
}

TEST(Explain, TheProgramsOwnLaunchIsExplainedInFull) {
  Result own = counted_launch("saxpy, blocks of 32").with_metrics();
  own.original.emplace();
  const Report report = explained({counted_launch("saxpy").with_metrics(), own});
  EXPECT_THAT(finding_text(report, "measured_work"), HasSubstr("The program's block 32 moves"));
  EXPECT_THAT(finding_text(report, "low_occupancy"), HasSubstr(", block 256 is"));
  EXPECT_THAT(finding_text(report, "what_changed"), AllOf(HasSubstr("Block 256 is limited by device memory"),
                                                          HasSubstr("From the program's block 32 to it")));
}

// The second rows are made by hand.
TEST(Explain, AdviceNeverContradictsTheTable) {
  const auto beside = [](const std::string& name, double time_ratio, Status status = Status::ok) {
    Result own = counted_launch(name).with_metrics();
    own.original.emplace();
    Result other = make_result("sweep", "k", to_params(SweepParams{.block = Shape{1024, 1, 1}}), units::microseconds);
    other.device = own.device;
    other.sweep = SweepFacts{.occupancy = 1};
    set_samples(other, {time_ratio * own.seconds.front()});
    if (status != Status::ok) set_failure(other, status, "differs");
    return explained({own, other});
  };
  EXPECT_THAT(finding_text(beside("saxpy, 48 KiB shared", 1.2), "low_occupancy"),
              AllOf(HasSubstr("higher occupancy were no faster"), Not(HasSubstr("Use less"))));
  EXPECT_THAT(finding_text(beside("saxpy, blocks of 32", 1, Status::wrong_result), "low_occupancy"),
              HasSubstr("the kernel must change too"));
  // It is not done while another row is faster, and no bound is stated that a row has beaten.
  EXPECT_EQ(finding_text(beside("streaming", 0.95), "at_limit"), "");
  EXPECT_THAT(finding_text(beside("streaming", 0.95), "headroom"),
              HasSubstr("block 1024 is 1.05 times as fast. The peak"));
  const Report beaten = beside("streaming", 0.5);
  EXPECT_THAT(finding_text(beaten, "headroom"), AllOf(HasSubstr("2.0 times as fast"), Not(HasSubstr("at most"))));
  EXPECT_FALSE(beaten.results.front().metrics.contains("max_speedup_ratio"));
}

TEST(Explain, ASerialSumIsToldToBecomeAReduction) {
  EXPECT_THAT(finding_text(explained("serial_kernel"), "serial"),
              HasSubstr("8192 loads and 1 store. Write a reduction"));
}

// Alone, these lie on either side of L2's threshold.
TEST(Explain, LaunchesWithMuchTheSameCountersGetOneDiagnosis) {
  Result own = counted_launch("limiter_flips, 32x8").with_metrics();
  own.original.emplace();
  for (const char* name : {"limiter_flips, 128x2", "limiter_flips, 256x1"}) {
    const Report report = explained({own, counted_launch(name).with_metrics()});
    EXPECT_EQ(
        std::ranges::count_if(report.findings,
                              [](const Finding& one) { return one.message.find("limited by") != std::string::npos; }),
        1);
    EXPECT_THAT(report.findings.back().message, HasSubstr("has much the same time and"));
  }
}

// With the recorded lines of the kernel of that name in slow_lines.cu, which has the same fault.
Result with_lines(Result result, const std::string& name) {
  const Json file = Json::parse(contents_of(source_path("tests/data/counters/lines.jsonc")), nullptr,
                                /*allow_exceptions=*/true, /*ignore_comments=*/true);
  result.explain = ExplainFacts{.source_profile = from_json<SourceProfile>(file.at(name))};
  return result;
}

TEST(Explain, EachCauseNamesItsLineWithOrWithoutCounters) {
  for (const auto& [name, code, figure] :
       {std::tuple{"strided", "uncoalesced", "slow_lines.cuh:5, inlined at slow_lines.cu:10, touches 8.0 times"},
        {"conflicting", "bank_conflicts", "slow_lines.cu:22 takes 32 times the wavefronts"},
        {"diverging", "divergent", "slow_lines.cu:30 runs with 1.0 of 32 threads"},
        {"spilling", "spills", "slow_lines.cu:52 moves 2.34 GiB, which is 61%"}}) {
    const Report report = explained({with_lines(counted_launch(name).with_metrics(), name)});
    EXPECT_EQ(code_on_marked_line(report), code);
    EXPECT_THAT(finding_text(report, code), HasSubstr(figure));
    const Report refused = explained({with_lines(counted_launch(name).result, name)});
    EXPECT_EQ(diagnosis_codes(refused), "estimated_work possible_cause") << name;
    EXPECT_THAT(finding_text(refused, "possible_cause"), HasSubstr(figure));
  }
}

TEST(Explain, OnlyThePageHasTheSourceAndItOpensWithTheLimiterAndTheGain) {
  const Report saved = explained({with_lines(counted_launch("conflicting").with_metrics(), "conflicting")});
  const Report report = read_report_json(shown_as(saved, "json")).at(0);
  const std::string page = shown_as(report, "html");
  EXPECT_LT(page.find("limited by L1"), page.find("could be at most"));
  EXPECT_LT(page.find("could be at most"), page.find("<h2>Findings"));
  EXPECT_THAT(page, AllOf(HasSubstr("width:73.0%"), HasSubstr("<code>  if (ITEM &gt;= n) return;</code>")));
  EXPECT_THAT(shown_as(report, "table"), AllOf(HasSubstr("slow_lines.cu:16 has 73%"), Not(HasSubstr("ITEM"))));
}

TEST(Explain, MissingLinesAndChangedSourcesAreSaid) {
  Result result = with_lines(counted_launch("conflicting").with_metrics(), "conflicting");
  SourceProfile& source = result.explain->source_profile.value();
  source.sources = {{source.sources.at(0).file, SourceState::changed}};
  EXPECT_THAT(finding_text(explained({result}), "source_changed"), HasSubstr("its lines may have moved"));
  source = {.total = source.total};
  EXPECT_EQ(diagnosis_codes(explained({result})), "memory_bound bank_conflicts no_line_information headroom");
}

TEST(Explain, ThreadsWithOneItemAreNotToldToShareIt) {
  EXPECT_THAT(finding_text(explained("saxpy, 10240 elements"), "small_grid"), HasSubstr("only a larger problem"));
  EXPECT_THAT(finding_text(explained("striding, 8 blocks"), "small_grid"), HasSubstr("among more threads"));
}

TEST(Explain, EveryFormatHasTheCounters) {
  const Report report = explained("sgemm_naive");
  for (const std::string& format : format_names())
    EXPECT_THAT(replace_all(shown_as(report, format), "\\_", "_"), HasSubstr("load_sectors_per_request")) << format;
  EXPECT_THAT(shown_as(report, "table"), Not(HasSubstr("sm_active_ratio")));
  EXPECT_THAT(shown_as(report, "table", true), HasSubstr("sm_active_ratio"));
  EXPECT_THAT(shown_as(report, "html"), AllOf(HasSubstr("Roofline"), HasSubstr("TFLOP/s at 170 FLOP per byte")));
}

}  // namespace
}  // namespace cudaprobe::test
