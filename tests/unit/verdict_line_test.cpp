// The one line that each page and command opens or ends with, and what must agree with it.
#include "base/text.hpp"
#include "hand_made_machines.hpp"
#include "io/report_file.hpp"
#include "judge/conclusions.hpp"
#include "judge/gate.hpp"
#include "render/formats/formats.hpp"
#include "render/layout.hpp"
#include "render/sections.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

Report saved_run(const std::string& path) { return load_reports(source_path("tests/data/" + path)).front(); }

Report judged_anew(Report report) {
  report.findings.clear();
  draw_conclusions(report, probe_criteria());
  return report;
}

std::string rendered_runs(const std::string& format, const std::vector<Report>& reports, bool colour = false) {
  return format_named(format).render(reports, {probe_views(), false, {.colour = colour}});
}

// "good: Passed: ...". There must be exactly one.
std::string verdict_line(const Report& report) {
  constexpr std::array tones{"plain", "quiet", "good", "warning", "bad"};
  std::vector<std::string> lines;
  for (const Section& section : lay_out(report, probe_views(), Extent::summary)) {
    if (section.prominence == Prominence::verdict)
      lines.push_back(tones.at(static_cast<size_t>(section.tone)) + (": " + section.title));
  }
  EXPECT_EQ(lines.size(), 1U);
  return join(lines, "\n");
}

TEST(VerdictLine, OfEveryRecordedRunIsOneColouredLineAtAnEndAndOpensItsPage) {
  size_t runs = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("tests/data"))) {
    if (entry.path().extension() != ".json" || contents_of(entry).find("\"schema_version\"") == std::string::npos ||
        entry.path().string().find("capture") != std::string::npos)
      continue;
    SCOPED_TRACE(entry.path());
    const Report report = load_reports(entry.path()).front();
    const std::string line = verdict_line(report);
    const std::string words = line.substr(line.find(' ') + 1);
    const std::vector<std::string> lines = split(trim(rendered_runs("table", {report}, /*colour=*/true)), "\n");
    const auto is_the_verdict = AllOf(StartsWith("\x1b[1;3"), EndsWith("m" + words + "\x1b[0m"));
    EXPECT_THAT((std::array{lines.front(), lines.back()}), Contains(is_the_verdict));
    const std::string page = rendered_runs("html", {report});
    EXPECT_EQ(page.find("class=\"card"), page.find("class=\"card verdict\"><h2 class=\"" + split(line, ":").front()));
    ++runs;
  }
  EXPECT_GT(runs, 40U);
}

TEST(VerdictLine, IsNormalOnlyBesideAReference) {
  EXPECT_THAT(verdict_line(judged_anew(recorded_bench())), StartsWith("good: Normal for this model"));
  // This version saved no standings.
  EXPECT_THAT(verdict_line(recorded_bench()), AllOf(StartsWith("plain: "), HasSubstr("no reference")));

  Report other_model = recorded_bench();
  other_model.devices.front().name = "NVIDIA L40S";
  other_model = judged_anew(other_model);
  EXPECT_THAT(verdict_line(other_model), AllOf(StartsWith("plain: "), HasSubstr("no reference")));
  EXPECT_THAT(rendered_runs("html", {other_model}), AllOf(Not(HasSubstr("Normal")), Not(HasSubstr("class=\"good\""))));

  Report mixed = hand_made_node(2);
  mixed.devices.back().name = "NVIDIA L40S";
  EXPECT_EQ(verdict_line(judged_anew(mixed)), "plain: No figure is low on 1 of 2 GPUs. The rest have no reference.");
}

TEST(VerdictLine, NamesTheGravestThing) {
  const Report slow_host = judged_anew(with_time_scaled(recorded_bench(), pinned_id, 3));
  EXPECT_EQ(verdict_line(slow_host), "warning: Below normal: Pinned copy to the GPU, 256 MiB, set by the host.");
  Report report = judged_anew(with_time_scaled(slow_host, tuned_id, 2));
  EXPECT_THAT(verdict_line(report), AllOf(StartsWith("bad: Below normal: Matmul fp32, tuned"), HasSubstr("1 more")));
  report = with_status(report, enqueue_id, Status::crashed);
  EXPECT_THAT(verdict_line(report), StartsWith("bad: Failed: 1 of "));
  report.error = ErrorInfo{"interrupted", "stopped"};
  EXPECT_EQ(verdict_line(report), "bad: The run ended with interrupted");

  Report shared = judged_anew(recorded_bench());
  shared.findings.push_back({"gpu_shared", Severity::warning, "Shared."});
  EXPECT_EQ(verdict_line(shared), "warning: Found 1 warning (gpu_shared).");
  EXPECT_THAT(verdict_line(saved_run("shared-gpu/matmul.json")), StartsWith("warning: No verdict: "));
  EXPECT_THAT(verdict_line(hand_made_node(8, 5)), StartsWith("bad: Slow: node0 GPU 5 falls to 67%"));
}

TEST(VerdictLine, OfLinksGivesTheirRatesAndJudgesNothing) {
  EXPECT_THAT(verdict_line(ScriptedLinks(on_nvswitch(4)).run()), StartsWith("plain: Copies between the GPUs run at"));
}

TEST(VerdictLine, OfASweepIsGreenOnlyForACheckedWinner) {
  Report report = saved_run("sweeps/sweep-verified.json");
  EXPECT_EQ(verdict_line(report), "good: Use block 256 for scale: 204 us.");
  for (Result& result : report.results) result.verified.reset();
  EXPECT_EQ(verdict_line(report), "warning: Use block 256 for scale: 204 us, output unchecked.");
  EXPECT_THAT(verdict_line(saved_run("sweeps/sweep-explained.json")), EndsWith("limited by L1 and shared memory."));
}

TEST(VerdictLine, OfAProgramSaysUseOnlyForWhatHeldInIt) {
  ProgramRun program{.kernels = {{.name = "blur", .sweep = "blur", .best = "128", .speedup = 1.5}}};
  EXPECT_EQ(verdict_line({.program = program}), "plain: Try block 128 for blur: 1.50 times as fast in a replay.");
  program.kernels[0].saved_seconds = 1;
  EXPECT_EQ(verdict_line({.program = program}), "good: Use block 128 for blur: 1.50 times as fast.");
  program.kernels[0].speedup = 1;
  EXPECT_THAT(verdict_line({.program = program}), StartsWith("good: Keep block 128 for blur"));
  program.kernels[0].unproven = "64";
  EXPECT_THAT(verdict_line({.program = program}), StartsWith("warning: No other block was shown"));
}

TEST(VerdictLine, OfAGateOutweighsItsProfilesAndEndsTheOutput) {
  Report report{.profile = Profile{.wall_seconds = 1, .parts = {{"kernel", 1}}}, .results = recorded_bench().results};
  EXPECT_EQ(verdict_line(report), "plain: The GPU computed for 100% of 1.00 s.");
  report.comparison = compare_saved_run({.baseline = recorded_bench()}, with_time_scaled(recorded_bench(), tuned_id, 2),
                                        probe_criteria());
  EXPECT_THAT(verdict_line(report), StartsWith("bad: Failed: 1 slower"));
  EXPECT_THAT(split(trim(rendered_runs("table", {report})), "\n").back(), StartsWith("Failed: 1 slower"));
}

TEST(VerdictLine, OfSeveralRunsCountsTheirs) {
  const std::vector runs{judged_anew(recorded_bench()), saved_run("shared-gpu/matmul.json")};
  EXPECT_THAT(rendered_runs("table", runs), EndsWith("\n2 runs: 1 with a warning, 1 good.\n"));
  EXPECT_THAT(rendered_runs("html", runs), HasSubstr("<h2 class=\"warning\">2 runs: "));
}

TEST(VerdictLine, OfAFleetIsAPassOnlyIfItsGpusWereCompared) {
  const auto fleet_of = [](const Report& node) { return Report{.fleet = probe_views().survey({&node})}; };
  EXPECT_THAT(verdict_line(fleet_of(hand_made_node(4))), StartsWith("good: Passed"));
  EXPECT_THAT(verdict_line(fleet_of(hand_made_node(2, 1))), StartsWith("plain: No failure: 1 model not judged"));
}

TEST(FleetPage, HasItsFaultsInRedBeforeAnySpeed) {
  Report node = hand_made_node(8, 5);
  node.findings.push_back({"xid", Severity::error, "It fell off the bus.", {}, 2});
  const std::string page = rendered_runs("html", {{.fleet = probe_views().survey({&node})}});
  std::vector<size_t> places;
  for (const char* part :
       {"class=\"bad\">Failed: ", "class=\"bad\">Failures", "Nodes by GPUs", "class=\"bad\">Outlier", "GPUs by model"})
    places.push_back(page.find(part));
  EXPECT_TRUE(std::ranges::is_sorted(places));
  EXPECT_NE(places.back(), std::string::npos);
}

TEST(NormalRange, EndsWhereTheStandingChanges) {
  for (const char* id : {tuned_id, "launch/round-trip"}) {
    const Report report = judged_anew(recorded_bench());
    const Result& result = result_with_id(report, id);
    const bool is_rate = result.better == Better::higher;
    const std::string range = normal_range(report, result, probe_views()).value();
    EXPECT_THAT(range, EndsWith(is_rate ? " or more" : " or less"));
    EXPECT_THAT(rendered_runs("table", {report}), HasSubstr(range));
    const double to_limit = is_rate ? result.value.value() / std::stod(range) : std::stod(range) / result.value.value();
    for (const auto& [factor, standing] : {std::pair{0.99, Normality::normal}, {1.01, Normality::low}}) {
      const Report moved = judged_anew(with_time_scaled(report, id, to_limit * factor));
      EXPECT_EQ(result_with_id(moved, id).expectation.value().standing, standing) << id;
    }
  }
}

TEST(NormalRange, IsLeftOutWhereAnotherVersionJudgedOtherwise) {
  Report report = judged_anew(recorded_bench());
  result_to_edit(report, tuned_id).expectation.value().standing = Normality::low;
  EXPECT_EQ(normal_range(report, result_with_id(report, tuned_id), probe_views()), std::nullopt);
}

TEST(Cards, NameTheBlockThatTheAdviceNames) {
  // Among tied blocks, the version that saved this run advised the fastest.
  for (const auto& [report, block] : {std::pair{recorded_bench(), "1024"}, {judged_anew(recorded_bench()), "256"}}) {
    EXPECT_THAT(rendered_runs("html", {report}),
                AllOf(HasSubstr(fmt::format("Use block {} ", block)), HasSubstr(fmt::format("<p>block {}", block))));
  }
}

TEST(Cards, AreLargeOnlyForTheMainFiguresAndTheLowOnes) {
  const auto large_cards = [](const Report& report) {
    return split(rendered_runs("html", {judged_anew(report)}), "<div class=\"card\"><h3>").size() - 1;
  };
  EXPECT_EQ(large_cards(recorded_bench()), 5U);
  EXPECT_EQ(large_cards(with_time_scaled(recorded_bench(), "memcpy/d2d/bytes=268435456/memory=device", 2)), 6U);
}

// The tuned fp32 matmul takes `factor` times as long from the seventh run on.
std::vector<Report> history_with_a_step(double factor) {
  std::vector<Report> runs = hand_made_history(std::vector(12, 1.0));
  for (size_t run = 0; run < runs.size(); ++run) {
    if (run >= 6) runs[run] = with_time_scaled(runs[run], tuned_id, factor);
    runs[run].environment.label = std::string(40, "0123456789ab"[run]);
  }
  return runs;
}

TEST(HistoryVerdict, LeadsWithWhatChangedAndFoldsTheRest) {
  const std::string text = rendered_runs("table", history_with_a_step(1.25));
  const std::string verdict = "Worse since 66666666: Matmul fp32, tuned by 20%.\n";
  EXPECT_THAT(text, AllOf(StartsWith(verdict), EndsWith(verdict)));
  EXPECT_THAT(text.substr(0, text.find(" steady figures")), AllOf(HasSubstr("step\n"), Not(HasSubstr("Launch"))));
  EXPECT_THAT(rendered_runs("table", history_with_a_step(0.8)),
              StartsWith("Better since 66666666: Matmul fp32, tuned by 25%"));
  EXPECT_THAT(rendered_runs("table", history_with_a_step(1)), StartsWith("Steady: no lasting change in 21 figures"));
}

TEST(HistoryVerdict, OfSeveralGpusOpensWithTheOneThatDeclined) {
  std::vector<Report> runs;
  for (const Report& run : history_with_a_step(1)) runs.push_back(on_node(run, 1));
  for (const Report& run : history_with_a_step(1.25)) runs.push_back(on_node(run, 2));
  EXPECT_THAT(rendered_runs("table", runs),
              AllOf(StartsWith("node2 GPU 0: Worse since"), HasSubstr("node1 GPU 0: Steady")));
}

}  // namespace
}  // namespace cudaprobe::test
