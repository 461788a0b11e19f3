#include "render/formats/formats.hpp"
#include "app/catalog.hpp"
#include "base/text.hpp"
#include "io/report_file.hpp"
#include "judge/gate.hpp"
#include "render/charts/plots.hpp"
#include "render/html/page_parts.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

std::string rendered(const std::string& format, const std::vector<Report>& reports) {
  return format_named(format).render(reports, {probe_views()});
}

std::vector<std::string> lines_holding(const std::string& text, const std::string& part) {
  std::vector<std::string> lines = split(text, "\n");
  std::erase_if(lines, [&](const std::string& line) { return line.find(part) == std::string::npos; });
  return lines;
}

Report slower_matmul_comparison() {
  const Report baseline = recorded_bench();
  return {.comparison =
              compare_saved_run({baseline, {}}, with_time_scaled(baseline, tuned_id, 1.25), probe_criteria())};
}

TEST(Formats, KeepNamesAsText) {
  Report report = with_hostile_names(recorded_bench());
  report.comparison = compare_saved_run({recorded_bench(), {}}, report, probe_criteria());
  const Origin origin{hostile_name, 0, 0, hostile_name, hostile_name, hostile_name};
  report.fleet = Fleet{.groups = {{hostile_name}},
                       .outliers = {{origin, hostile_name, 1, hostile_name}},
                       .failed = {{origin, hostile_name, hostile_name}},
                       .unreadable = {{hostile_name, hostile_name}}};
  for (const std::string& format : format_names()) {
    EXPECT_THAT(rendered(format, {report}), AllOf(HasSubstr("1+1"), Not(HasSubstr("\x1b")), Not(HasSubstr("\n# x"))))
        << format;
  }
  for (const char* format : {"html", "junit"}) {
    EXPECT_THAT(rendered(format, {report}), AllOf(HasSubstr("&lt;i&gt;&#39;&quot;&amp;amp;"), Not(HasSubstr("<i>"))));
  }
  // An indented line is code, where nothing is markup, and a summary is HTML.
  const std::string markdown = replace_all(rendered("md", {report}), "\n    ", "\nCODE");
  for (const std::string& line : lines_holding(markdown, "1+1")) {
    if (line.starts_with("CODE")) continue;
    const char* const escaped = line.starts_with("<details>") ? "&lt;i&gt;" : R"(\<i\>'"\&amp;\\\|\*\[a\](b)\`)";
    EXPECT_THAT(line, AllOf(HasSubstr(escaped), Not(HasSubstr("<i>"))));
  }
  for (const Report& one : {report, Report{.comparison = report.comparison}, Report{.fleet = report.fleet}}) {
    EXPECT_THAT(rendered("csv", {one}), AllOf(HasSubstr("\"'=1+1"), Not(HasSubstr("\"=1+1")), Not(HasSubstr(",=1+1"))));
  }
}

TEST(Markdown, MakesNoLinksOrMentions) {
  EXPECT_EQ(rendered("md", {{.findings = {{.message = "@all a://b www.c"}}}}), "@<!-- -->all a\\://b www\\.c\n");
}

TEST(Markdown, OpensWithTheVerdictAndFoldsWhatDidNotChange) {
  const auto parts = split(rendered("md", {slower_matmul_comparison()}), "<details>");
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_THAT(parts[0], AllOf(::testing::StartsWith("### Failed: 1 slower, 48 same"), HasSubstr("| **Slower:** |"),
                              HasSubstr("| 49.7 | 39.8 | TFLOP/s | **-20.0%** | 5% |")));
  EXPECT_EQ(lines_holding(parts[1], "| 0.0% |").size(), 48U);
}

TEST(Formats, ThatAreReadFarFromStderrSayWhyARunFailed) {
  for (const char* format : {"md", "html", "junit", "prometheus", "json"}) {
    EXPECT_THAT(rendered(format, {{.error = ErrorInfo{"unplugged", "no power"}}}), HasSubstr("unplugged")) << format;
  }
}

TEST(JUnit, HasATestForEachVerdictOrResult) {
  const std::string xml = rendered("junit", {slower_matmul_comparison()});
  EXPECT_THAT(xml, HasSubstr(R"(tests="49" failures="1" errors="0" skipped="0">)"));
  EXPECT_THAT(lines_holding(xml, "<failure"), ElementsAre(AllOf(HasSubstr(tuned_id), HasSubstr("-20.0%"))));
  const Report report =
      with_status(with_status(recorded_bench(), tuned_id, Status::skipped), pinned_id, Status::crashed);
  EXPECT_THAT(rendered("junit", {report}), HasSubstr(R"(tests="49" failures="1" errors="0" skipped="1")"));
}

Report measuring(const std::vector<std::pair<const char*, double>>& units_and_values) {
  Report report{.environment = {.time = "2001-09-09T01:46:40Z"}};
  for (const auto& [unit, value] : units_and_values) {
    report.results.push_back(make_result("p", std::to_string(report.results.size()), {}, unit));
    report.results.back().value = value;
  }
  return report;
}

TEST(Prometheus, UsesBaseUnitsAndNamesAnyOther) {
  const std::string text = rendered(
      "prometheus", {measuring({{"GB/s", 46.1}, {"TFLOP/s", 2}, {"ms", 130}, {"us", 9}, {"ns", 5}, {"W", 70}})});
  EXPECT_THAT(
      split(text, "\n"),
      ::testing::IsSupersetOf({R"(cudaprobe_bandwidth_bytes_per_second{id="p/0",name="0",probe="p"} 46100000000)",
                               R"(cudaprobe_arithmetic_flops_per_second{id="p/1",name="1",probe="p"} 2000000000000)",
                               R"(cudaprobe_duration_seconds{id="p/2",name="2",probe="p"} 0.13)",
                               R"(cudaprobe_duration_seconds{id="p/3",name="3",probe="p"} 9e-06)",
                               R"(cudaprobe_duration_seconds{id="p/4",name="4",probe="p"} 5e-09)",
                               R"(cudaprobe_value{id="p/5",name="5",probe="p",unit="W"} 70)",
                               "cudaprobe_run_timestamp_seconds 1000000000"}));
}

TEST(Prometheus, NeverLetsAnOldFigureStandInForANewFailure) {
  Report newer = with_status(recorded_bench(), tuned_id, Status::crashed);
  newer.environment.time = "2999-01-01T00:00:00Z";
  const std::string text = rendered("prometheus", {newer, recorded_bench()});
  EXPECT_THAT(lines_holding(text, tuned_id),
              ElementsAre(AllOf(::testing::StartsWith("cudaprobe_result_ok{"), ::testing::EndsWith("} 0"))));
  EXPECT_EQ(text, rendered("prometheus", {newer}));
}

Report gated_rank(int rank, double time_factor) {
  Report report = on_node(with_time_scaled(recorded_bench(), tuned_id, time_factor), rank);
  report.environment.hostname = "node";
  report.environment.rank = rank;
  report.comparison = compare_saved_run({recorded_bench(), {}}, report, probe_criteria());
  return report;
}

TEST(Prometheus, FailsAHostsGateWhenAnyOfItsRanksFails) {
  for (const auto& [first, second] : {std::pair{1.0, 2.0}, {2.0, 1.0}}) {
    const std::string text = rendered("prometheus", {gated_rank(0, first), gated_rank(1, second)});
    EXPECT_THAT(text, HasSubstr("\ncudaprobe_gate_passed{host=\"node\"} 0\n"));
    EXPECT_THAT(lines_holding(join(lines_holding(text, "gate_result_passed"), "\n"), tuned_id),
                ElementsAre(::testing::EndsWith(first > 1 ? "GPU-0\"} 0" : "GPU-0\"} 1"),
                            ::testing::EndsWith(second > 1 ? "GPU-1\"} 0" : "GPU-1\"} 1")));
  }
}

TEST(Prometheus, KeepsTheComparisonsOfSeveralHosts) {
  std::vector<Report> comparisons(2);
  for (const int node : {0, 1}) {
    comparisons[node].comparison =
        compare_saved_run({recorded_bench(), {}}, on_node(recorded_bench(), node), probe_criteria());
  }
  EXPECT_EQ(lines_holding(rendered("prometheus", comparisons), "gate_passed{").size(), 2U);
}

TEST(Html, NamesTheFileOfEachVerdictInAnOverlay) {
  std::vector<Report> reports{gated_rank(0, 1), gated_rank(1, 2)};
  reports[0].file = "good.json";
  reports[1].file = "bad.json";
  EXPECT_THAT(rendered("html", reports), AllOf(HasSubstr("good.json: Passed"), HasSubstr("bad.json: Failed")));
}

std::vector<std::string> tick_labels(Scale scale, const std::vector<double>& values) {
  std::vector<std::string> labels;
  for (const Tick& tick : FittedAxis({"", scale}, values).ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(Axis, EndsAndTicksOnRoundValues) {
  EXPECT_THAT(tick_labels(Scale::linear, {42.8, 63}), ElementsAre("0", "20", "40", "60", "80"));
  EXPECT_THAT(tick_labels(Scale::log2, {64, 1000}), ElementsAre("64", "128", "256", "512", "1024"));
  EXPECT_THAT(tick_labels(Scale::log10, {0, 0.3, 70, 1e308}), ElementsAre("0.1", "1", "10", "100"));
  EXPECT_THAT(tick_labels(Scale::log2, {8}), ElementsAre("4", "8", "16"));
  EXPECT_THAT(tick_labels(Scale::linear, {}), ElementsAre("0", "1"));
}

TEST(Chart, PutsPointsAndBarsInProportion) {
  // The frame runs from 46 to 352 across and from 212 up to 32.
  const XyPlot curve{{"", Scale::log2}, {}, {{"", {}, {{16, 100, ""}, {1, 0, ""}, {4, 25, ""}, {0, 50, ""}}}}};
  EXPECT_THAT(draw_chart({"", curve}), HasSubstr(R"(points="46.0,212.0 199.0,167.0 352.0,32.0")"));
  const BarPlot bars{{{"", {{"", {}, 10, ""}, {"", {}, 20, ""}}}}, {{40, "peak"}}};
  EXPECT_THAT(draw_chart({"", bars}), AllOf(HasSubstr(R"(width="67.5")"), HasSubstr(R"(width="135.0")")));
}

TEST(Plots, JoinLatenciesOnlyWhereTheStepsWereMeasured) {
  const auto latency_trace = [](const std::string& file) {
    const Report report = load_reports(source_path("tests/data/schema-1/" + file)).at(0);
    for (const Chart& chart : plot_results(plotted_runs({&report}), probe_views())) {
      if (chart.title == "Memory latency") return std::get<XyPlot>(chart.plot).series.at(0).trace;
    }
    throw std::runtime_error(file + " has no latency plot");
  };
  EXPECT_EQ(latency_trace("memory.json"), Trace::line_and_dots);
  EXPECT_EQ(latency_trace("bench-with-telemetry.json"), Trace::dots);
}

TEST(Plots, LeaveOutFlatLinesAndLoneBarsAndOverlayRuns) {
  std::vector<Report> reports{recorded_bench()};
  reports[0].results.push_back(measuring({{"W", 70}}).results[0]);
  reports[0].results.back().device = 0;
  std::vector<std::string> titles;
  for (const Chart& chart : plot_results(plotted_runs({&reports.front()}), probe_views()))
    titles.push_back(chart.title);
  EXPECT_THAT(titles, ElementsAre("Host to device", "Device to host", "Device to device", "Start-up phases (ms)",
                                  "Launch cost (us)", "Matmul, fp32, 4096x4096x4096"));

  reports.push_back(with_time_scaled(recorded_bench(), pageable_id, 2));
  const Chart overlay = plot_results(plotted_runs({&reports.front(), &reports.back()}), probe_views()).front();
  EXPECT_EQ(overlay.title, "Host to device, pageable");
  const auto& series = std::get<XyPlot>(overlay.plot).series;
  ASSERT_EQ(series.size(), 2U);
  EXPECT_EQ(series[0].points.back().x, 256 << 20);
  EXPECT_EQ(series[0].points.back().y, result_with_id(reports[0], pageable_id).value);
  EXPECT_NEAR(series[1].points.back().y, series[0].points.back().y / 2, 1e-4);
}

}  // namespace
}  // namespace cudaprobe::test
