#include "io/report_file.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

Finished compare_with_recorded(const Report& current, Words flags = {}) {
  const Scratch scratch;
  flags.insert(flags.begin(), {"compare", recorded_bench_path(), save_report(scratch, "current.json", current)});
  return run_cudaprobe(flags);
}

TEST(Compare, ExitsOneOnlyForWhatGotWorse) {
  const Report slower = with_time_scaled(recorded_bench(), tuned_id, 1.1);
  const Finished run = compare_with_recorded(slower);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out,
              ::testing::MatchesRegex(
                  "Failed: 1 slower, 48 same\n.*\n  Slower:\n  Matmul fp32, tuned.* -9.1% +5%\n\nWhat differs.*"
                  "\n\n48 unchanged results; --all lists them.\n"));
  EXPECT_EQ(compare_with_recorded(slower, {"--tolerance", "10%"}).status, 0);
  EXPECT_EQ(compare_with_recorded(slower, {"--exit-zero"}).status, 0);
  EXPECT_EQ(compare_with_recorded(with_time_scaled(recorded_bench(), tuned_id, 0.8)).status, 0);
  EXPECT_EQ(compare_with_recorded(without_result(recorded_bench(), tuned_id)).status, 1);
  EXPECT_EQ(compare_with_recorded(with_status(recorded_bench(), tuned_id, Status::timed_out)).status, 1);
}

TEST(Compare, RepeatsAReportsWarningsAndKeepsItsBaseline) {
  Report shared = recorded_bench();
  shared.findings.push_back({"gpu_shared", Severity::warning, "Another process used the GPU."});
  EXPECT_THAT(compare_with_recorded(shared).err, HasSubstr("Another process used the GPU."));
  const Scratch scratch;
  const std::string baseline = save_report(scratch, "baseline.json", recorded_bench());
  const std::string before = contents_of(baseline);
  EXPECT_EQ(run_cudaprobe({"bench", "--baseline", baseline, "-o", baseline}).status, 2);
  EXPECT_EQ(contents_of(baseline), before);
}

TEST(Compare, WarnsOfAnInconclusiveResultAndFailsItWhenStrict) {
  Report noisy = with_time_scaled(recorded_bench(), tuned_id, 1.1);
  result_to_edit(noisy, tuned_id).noise = 0.2;
  const Finished run = compare_with_recorded(noisy);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, AllOf(HasSubstr("warning"), HasSubstr("Matmul fp32, tuned, side 4096")));
  EXPECT_EQ(compare_with_recorded(noisy, {"--strict"}).status, 1);
}

TEST(Compare, WithARunThatMeasuredNothingIsExit2AndSaysWhy) {
  const Report failed = run_cudaprobe({"bench", "--json"}, with_failing_driver()).report();
  const Finished run = compare_with_recorded(failed, {"--json", "--exit-zero"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.error().message, AllOf(HasSubstr("no results in common"), HasSubstr("no_device")));
}

TEST(Compare, TakesRulesFromAFileAndFlagsOverThem) {
  const Scratch scratch;
  const std::string config = scratch.write("gate.conf", "tolerance matmul = 15%\nmin memcpy/h2d/*=pinned = 1 GB/s\n");
  const Report slower = with_time_scaled(recorded_bench(), tuned_id, 1.1);
  EXPECT_EQ(compare_with_recorded(slower, {"--config", config}).status, 0);
  EXPECT_EQ(compare_with_recorded(slower, {"--config", config, "--tolerance", "matmul/tuned=5%"}).status, 1);
  const Finished floor = compare_with_recorded(slower, {"--config", config, "--min", std::string(pinned_id) + "=60"});
  EXPECT_EQ(floor.status, 1);
  EXPECT_THAT(floor.out, HasSubstr("Failed: 1 limit missed"));
  const Finished wrong = compare_with_recorded(slower, {"--config", scratch.write("bad.conf", "\nmin = 3")});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("bad.conf: line 2"));
}

TEST(Compare, SavesItsVerdictsSoThatReportPrintsThemAgain) {
  const Scratch scratch;
  const Finished run = compare_with_recorded(with_time_scaled(recorded_bench(), tuned_id, 2),
                                             {"-o", scratch.path("a.json"), "-o", scratch.path("a.csv")});
  const Finished again = run_cudaprobe({"report", scratch.path("a.json")});
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.out, run.out);
  EXPECT_THAT(contents_of(scratch.path("a.csv")), HasSubstr(std::string(tuned_id) + ",0,0,slower,false"));
}

TEST(Compare, NeverReplacesAReportThatItRead) {
  const Scratch scratch;
  const std::string baseline = save_report(scratch, "baseline.json", recorded_bench());
  const std::string before = contents_of(baseline);
  EXPECT_EQ(run_cudaprobe({"compare", baseline, recorded_bench_path(), "-o", scratch.path("./baseline.json")}).status,
            2);
  EXPECT_EQ(run_cudaprobe({"fleet", scratch.path(), "-o", baseline}).status, 2);
  EXPECT_TRUE(contents_of(baseline) == before);
}

TEST(Compare, SeesThroughAPlaceholderToTheFileThatItWouldReplace) {
  const Scratch scratch;
  const std::string baseline = save_report(scratch, "0-none.json", recorded_bench());
  const std::string before = contents_of(baseline);
  for (Words command : std::vector<Words>{{"compare", baseline, recorded_bench_path()},
                                          {"fleet", scratch.path()},
                                          {"bench", "--baseline", baseline}}) {
    command.insert(command.end(), {"-o", scratch.path("{rank}-{gpu}.json")});
    const Finished run = run_cudaprobe(command, with_failing_driver());
    EXPECT_EQ(run.status, 2) << command[0];
    EXPECT_THAT(run.err, HasSubstr("would replace the input " + baseline));
    EXPECT_TRUE(contents_of(baseline) == before) << command[0];
  }
}

TEST(Compare, KeepsItsRulesAndTheFilesThatItCouldNotRead) {
  const Scratch scratch;
  const std::string rules = scratch.write("rules.txt", "tolerance 5%");
  const std::string cut = scratch.write("cut.json", "{");
  const std::string run = recorded_bench_path();
  EXPECT_EQ(run_cudaprobe({"compare", run, run, "--config", rules, "-o", rules}).status, 2);
  EXPECT_EQ(run_cudaprobe({"compare", run, rules, "-o", rules}).status, 2);
  EXPECT_EQ(run_cudaprobe({"fleet", run, scratch.path(), "-o", cut}).status, 2);
  EXPECT_EQ(contents_of(rules), "tolerance 5%");
  EXPECT_EQ(contents_of(cut), "{");
}

TEST(Compare, LeavesNoEarlierPassBehindWhenItCannotJudge) {
  const Scratch scratch;
  const std::string absent = scratch.path("absent.json");
  for (Words command : std::vector<Words>{{"compare", recorded_bench_path(), absent},
                                          {"fleet", absent},
                                          {"fleet", recorded_bench_path(), "--config", absent},
                                          {"bench", "--baseline", absent}}) {
    SCOPED_TRACE(command[0]);
    for (const char* name : {"a.json", "a.prom", "a.md", "a.xml"}) {
      command.insert(command.end(), {"-o", scratch.write(name, "Passed")});
    }
    EXPECT_EQ(run_cudaprobe(command).status, 2);
    EXPECT_THAT(contents_of(scratch.path("a.prom")), ::testing::ContainsRegex("run_ok.*bad_input.* 0\n"));
    EXPECT_THAT(contents_of(scratch.path("a.md")), HasSubstr("absent.json"));
    EXPECT_THAT(contents_of(scratch.path("a.xml")), HasSubstr("<error"));
    EXPECT_EQ(contents_of(scratch.path("a.json")), "Passed");
  }
  EXPECT_EQ(run_cudaprobe({"report", absent, "-o", scratch.write("page.html", "kept")}).status, 2);
  EXPECT_EQ(contents_of(scratch.path("page.html")), "kept");
}

TEST(Baseline, IsCheckedBeforeTheGpuAndNeverPassesWithoutOne) {
  const Scratch scratch;
  Report no_launches = recorded_bench();
  std::erase_if(no_launches.results, [](const Result& result) { return result.probe == "launch"; });
  for (const auto& [file, status] : {std::pair{scratch.path("absent.json"), 2},
                                     {save_report(scratch, "other.json", no_launches), 2},
                                     {recorded_bench_path(), 3}}) {
    EXPECT_EQ(run_cudaprobe({"launch", "--baseline", file}, with_failing_driver()).status, status) << file;
  }
}

Finished compare_runs(const Report& baseline, const Report& current, Words flags = {}) {
  const Scratch scratch;
  flags.insert(flags.begin(),
               {"compare", save_report(scratch, "a.json", baseline), save_report(scratch, "b.json", current)});
  return run_cudaprobe(flags);
}

Report saved_run(const std::string& name) { return load_reports(source_path("tests/data/" + name)).at(0); }

TEST(StrictCompare, FailsARunThatCannotBeTakenAtItsWordAndSaysWhy) {
  const Report sound = recorded_bench();
  const Report unfit = with_status(sound, tuned_id, Status::failed);
  for (const auto& [baseline, current, reason] :
       {std::tuple{sound, with_time_scaled(sound, tuned_id, 0.09), "above the physical peak"},
        {unfit, unfit, "failed in both runs, now with failed"}}) {
    EXPECT_EQ(compare_runs(baseline, current).status, 0) << reason;
    const Scratch scratch;
    const Finished run = compare_runs(baseline, current, {"--format", "md", "--strict", "-o", scratch.path("out.xml")});
    EXPECT_EQ(run.status, 1) << reason;
    EXPECT_THAT(run.out, AllOf(::testing::StartsWith("### Failed (strict)"), HasSubstr(reason)));
    EXPECT_THAT(contents_of(scratch.path("out.xml")), HasSubstr("<failure"));
  }
}

TEST(Compare, FailsAFaultWithoutStrict) {
  const Report sound = recorded_bench();
  const Report wrong = with_status(sound, tuned_id, Status::wrong_result);
  const Report wrong_block = with_status(sound, "sweep/triad/block=256x1x1/size=268435456", Status::wrong_result);
  Report ended = sound;
  ended.error = {"driver_error", "it went away"};
  Report sick = sound;
  sick.findings.push_back({"ecc_uncorrected", Severity::error, "Two errors."});
  for (const auto& [baseline, current, reason] : {std::tuple{sound, ended, "driver_error"},
                                                  {sound, sick, "ecc_uncorrected"},
                                                  {wrong, wrong, "wrong_result"},
                                                  {wrong_block, wrong_block, "wrong_result"}}) {
    const Scratch scratch;
    const Finished run = compare_runs(baseline, current, {"-o", scratch.path("out.xml")});
    EXPECT_EQ(run.status, 1) << reason;
    EXPECT_THAT(run.out, AllOf(::testing::StartsWith("Failed: 1 "), HasSubstr(reason)));
    EXPECT_THAT(contents_of(scratch.path("out.xml")), HasSubstr("<failure"));
  }
}

// One H100, idle and then beside 14 processes that copy memory. The controls, measured apart, are added by hand.
TEST(Compare, DoesNotJudgeTheFiguresOfABusyHost) {
  const Report idle = saved_run("busy-host/idle-host.json");
  const Report busy = saved_run("busy-host/busy-host.json");
  EXPECT_THAT(compare_runs(idle, busy).out, HasSubstr("Failed: 15 slower"));
  const Scratch scratch;
  const Finished run = compare_runs(with_control(idle, 9), with_control(busy, 4.5),
                                    {"-o", scratch.path("out.xml"), "-o", scratch.path("out.prom")});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, ::testing::StartsWith("No failure: 15 not judged (host busy), 66 same\n"));
  EXPECT_THAT(contents_of(scratch.path("out.xml")), HasSubstr(R"(failures="0" errors="0" skipped="15")"));
  EXPECT_THAT(contents_of(scratch.path("out.prom")), HasSubstr("gate_result_host_busy{"));
  EXPECT_EQ(compare_runs(with_control(idle, 9), with_control(busy, 4.5), {"--strict"}).status, 1);
}

// The same neighbours on another H100, with the ceilings and controls as cudaprobe recorded them.
TEST(Compare, RecordedControlsTellABusyHostFromASlowLink) {
  const Report idle = saved_run("busy-host/idle-with-controls.json");
  const Finished busy = compare_runs(idle, saved_run("busy-host/busy-with-controls.json"));
  EXPECT_EQ(busy.status, 0);
  EXPECT_THAT(busy.out, ::testing::StartsWith("No failure: 20 not judged (host busy), 61 same\n"));
  Report faster = idle;
  for (Result& result : faster.results) {
    if (result.id != "memcpy/h2d/bytes=268435456/memory=pinned") continue;
    *result.value *= 1.15;
    result.metrics.at("ceiling_gb_per_second") *= 1.15;
  }
  EXPECT_THAT(compare_runs(faster, idle).out, ::testing::StartsWith("Failed: 1 slower"));
}

TEST(Compare, GivesNoVerdictBesideAnotherProcess) {
  const Report shared = saved_run("shared-gpu/matmul.json");
  Report alone = shared;
  alone.findings.clear();
  for (const Result& result : shared.results) alone = with_time_scaled(alone, result.id, 0.5);
  const Finished run = compare_runs(alone, shared);
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.out, ::testing::StartsWith("No verdict: 4 not judged (another process was using the GPU)"));
}

TEST(Baseline, IsRefusedIfItsOwnRunDisownedIt) {
  const Report shared = saved_run("shared-gpu/matmul.json");
  Report hot = shared;
  hot.findings = {{"thermal_slowdown", Severity::warning, "It was hot."}};
  Report ended = shared;
  ended.findings.clear();
  ended.error = {"interrupted", "it was stopped"};
  for (const Report& baseline : {shared, hot, ended}) {
    const Scratch scratch;
    const std::string file = save_report(scratch, "baseline.json", baseline);
    for (const Words& command : {Words{"compare", file, file}, Words{"matmul", "--baseline", file}}) {
      const Finished run = run_cudaprobe(command, with_failing_driver());
      EXPECT_EQ(run.status, 2);
      EXPECT_THAT(run.err, HasSubstr("Take another baseline"));
    }
  }
}

TEST(Baseline, IsKeptBesideTheFailedRunThatReplacesIt) {
  const Scratch scratch;
  const std::string baseline = save_report(scratch, "baseline.json", recorded_bench());
  const std::string good = contents_of(baseline);
  const auto fail = [&] { return run_cudaprobe({"bench", "-q", "-o", baseline}, with_failing_driver()); };
  EXPECT_THAT(fail().err, HasSubstr("kept in " + baseline + ".bak"));
  EXPECT_THAT(contents_of(baseline), HasSubstr("no_device"));
  EXPECT_EQ(fail().status, 3);
  // A flawed run has results too, and does not push the sound ones out.
  const std::string flawed =
      contents_of(save_report(scratch, "baseline.json", with_status(recorded_bench(), tuned_id, Status::crashed)));
  fail();
  EXPECT_TRUE(contents_of(baseline + ".bak") == good);
  EXPECT_TRUE(contents_of(baseline + ".bak2") == flawed);
}

}  // namespace
}  // namespace cudaprobe::test
