// What the short views show, and what they must not hide. The nodes are hand-made.
#include "base/json_reader.hpp"
#include "base/text.hpp"
#include "hand_made_machines.hpp"
#include "judge/conditions.hpp"
#include "judge/gate.hpp"
#include "model/report_json.hpp"
#include "render/formats/formats.hpp"
#include "render/html/page_parts.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

using ::testing::ContainsRegex;

std::string glance_at(const Report& report, const std::string& format = "table") {
  return format_named(format).render({report}, {probe_views()});
}

TEST(Summary, KeepsFailuresAndSkipsWithTheirReasons) {
  const Report report =
      with_status(with_status(recorded_bench(), "launch/enqueue", Status::crashed), tuned_id, Status::skipped);
  EXPECT_THAT(glance_at(report), AllOf(HasSubstr("Host time in a launch crashed: the test says so"),
                                       HasSubstr("side 4096 skipped"), Not(HasSubstr("Launch cost, per kernel"))));
}

TEST(Summary, OfEightLinkedGpusMarksTheSlowOneAndSaysWhatTheyShareOnce) {
  Report node = hand_made_node(8, 5);
  const Report links = ScriptedLinks(on_nvswitch()).run(Depth::shortened);
  node.topology = links.topology;
  node.results.insert(node.results.end(), links.results.begin(), links.results.end());
  for (const DeviceInfo& gpu : node.devices)
    node.findings.push_back({"gpu_shared", Severity::warning, "Shared.", "Wait.", gpu.index});
  const std::string text = glance_at(node);
  EXPECT_LE(std::ranges::count(text, '\n'), 100);
  EXPECT_THAT(text, AllOf(ContainsRegex("\n  5 [^\n]*467<[^\n]* slow\n"), HasSubstr("peer"), HasSubstr("SM clock"),
                          HasSubstr("GPUs 0, 1, 2, 3, 4, 5, 6 and 7: Shared.\nWait.\n")));
  EXPECT_EQ(split(text, "slow\n").size(), 2U);
  EXPECT_THAT(glance_at(node, "html"), AllOf(HasSubstr(">slow</td>"), HasSubstr("Distributions")));
}

TEST(Summary, OfTwoGpusSaysThatNeitherIsJudged) {
  EXPECT_THAT(glance_at(hand_made_node(2, 1)), HasSubstr("No outlier is marked"));
}

TEST(Summary, AGpuWithoutResultsHasItsRow) {
  Report node = hand_made_node(4);
  std::erase_if(node.results, [](const Result& result) { return result.device == 2; });
  node.findings.push_back({"gpu_lost", Severity::error, "It fell off the bus.", {}, 2});
  EXPECT_THAT(glance_at(node), AllOf(ContainsRegex("\n  2 [- ]*failed\n"), HasSubstr("GPU 2: It fell off the bus.")));
}

TEST(Summary, AGpuThatLacksResultsIsPartialAndDoesNotChooseTheColumns) {
  Report node = hand_made_node(4);
  for (Result& result : node.results) {
    if (result.device != 0 || result.id.find("bytes=268435456") == std::string::npos) continue;
    result.status = Status::skipped;
    result.value.reset();
  }
  const std::string text = glance_at(node);
  EXPECT_THAT(
      text, AllOf(ContainsRegex("start +to GPU +to host +launch"), ContainsRegex("\n  0 +221~ +- +- [^\n]*partial\n")));
}

TEST(Summary, OfSweepsHasTheirFiguresOnOneGpuOrMany) {
  Report node = hand_made_node(8);
  std::erase_if(node.results, [](const Result& result) { return result.probe != "sweep"; });
  EXPECT_THAT(glance_at(node), ContainsRegex("GPU +Kernel triad"));

  std::vector<Report> sweeps(5, recorded_bench());
  for (size_t run = 0; run < sweeps.size(); ++run) {
    std::erase_if(sweeps[run].results, [](const Result& result) { return result.probe != "sweep"; });
    for (Result& result : sweeps[run].results) {
      result.name = "kernel" + std::to_string(run);
      result.id = replace_all(result.id, "triad", result.name);
    }
  }
  EXPECT_THAT(format_named("html").render(sweeps, {probe_views()}),
              AllOf(HasSubstr("kernel4</h3>"), Not(HasSubstr("5 GPUs"))));
}

TEST(Summary, DoesNotLendOneResultsCauseToAnother) {
  Report node = hand_made_node(8, 5);
  for (Result& result : node.results) {
    if (result.device == 5 && result.id == pinned_id) result.value = result.value.value() / 10;
  }
  EXPECT_THAT(replace_all(glance_at(node), "\n  ", " "), HasSubstr("no cause for that. For Matmul"));
}

TEST(Comparison, CarriesBothReportsWarningsIntoMarkdown) {
  Gate gate{.baseline = recorded_bench()};
  Report current = recorded_bench();
  gate.baseline->findings.push_back({"low_clock", Severity::warning, "It was locked."});
  current.findings.push_back({"thermal_slowdown", Severity::warning, "It was hot."});
  const std::string text = glance_at({.comparison = compare_saved_run(gate, current, probe_criteria())}, "md");
  EXPECT_THAT(text.substr(0, text.find("<details>")), AllOf(HasSubstr("Warning in the baseline: It was locked."),
                                                            HasSubstr("Warning in the current run: It was hot.")));
}

TEST(FleetPage, AMissingGpuLeavesAGapAndASlowOneIsRed) {
  Report second = hand_made_node(4, 3, 1);
  second.devices.erase(second.devices.begin() + 1);
  const Report first = hand_made_node(4);
  const auto map = std::get<HeatMap>(plot_nodes(probe_views().survey({&first, &second})).value().plot);
  EXPECT_THAT(map.rows, ElementsAre("node0", "node1"));
  std::vector<std::string> cells;
  for (const HeatCell& cell : map.cells.at(1)) cells.push_back(cell.text + (cell.is_bad ? "!" : ""));
  EXPECT_THAT(cells, ElementsAre("100", "", "100", "67!"));
}

TEST(LikelyCause, IsWhatDiffersFromTheOthers) {
  const Conditions usual =
      usual_conditions({{1980, 2619, 50, 5, 16}, {}, {1965, 2619, 55, 5, 16}, {1980, 2619, 60, 5, 16}});
  EXPECT_EQ(likely_cause({1965, 2619, 65, 5, 16}, usual), std::nullopt);
  EXPECT_EQ(likely_cause({}, usual), std::nullopt);
  EXPECT_EQ(likely_cause({1100, 2619, 88}, usual), "SM clock 1100 MHz, not 1980; temperature 88 C, not 55");
  EXPECT_EQ(likely_cause({.pcie_generation = 5, .pcie_width = 8}, usual), "PCIe Gen5 x8, not Gen5 x16");
}

TEST(TextTable, FitsAnyLineAndLosesNoCell) {
  Table table{{{"Case", Align::left}}, {{{std::string(50, 'a') + "/" + std::string(50, 'b')}}, {{"short"}}}};
  for (int column = 0; column < 12; ++column) {
    table.columns.push_back({"header"});
    for (Row& row : table.rows) row.push_back({"v" + std::to_string(column) + "v"});
  }
  for (const size_t columns : {40, 80, 120}) {
    const std::string text = render_text({{.tables = {table}}}, {.columns = columns});
    for (const std::string& line : split(replace_all(text, " ", "_"), "\n")) EXPECT_LE(line.size(), columns) << text;
    for (const Cell& cell : table.rows.back()) EXPECT_THAT(text, HasSubstr(cell.text));
    EXPECT_EQ(std::ranges::count(text, 'b') % 50, 0);
  }
}

TEST(DamagedReport, GetsItsCause) {
  const std::string json = write_report_json({Report{}});
  const auto each_line_after = [&](const std::string& start) { return start + replace_all(json, "\n", "\n" + start); };
  const std::vector<std::pair<std::string, std::string>> files{
      {std::string("\x1F\x8B\x08\0", 4), "compressed with gzip"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS pointer"},
      {"==========\n== CUDA ==\n==========\n" + json,
       "a banner or other text comes before the JSON, which starts on line 4"},
      {"[INFO] starting\n" + json, "starts on line 2"},
      {"42 modules loaded\n" + json, "starts on line 2"},
      {each_line_after("2026-01-31T12:00:00.123Z "), "start with timestamps, such as '2026-01-31T12:00:00.123Z'"},
      {each_line_after("[12:00:00] "), "start with timestamps"},
      {each_line_after("0: "), "start with other text, such as '0:'"},
      {"<<<<<<< HEAD\n" + json + "=======\n" + json + ">>>>>>> other\n", "merge conflict markers (line 1)"},
      {replace_all(json, "\n  \"results", "\n<<<<<<< HEAD\n  \"results"), "merge conflict markers"},
      {json + json, "more text follows"},
      {json.substr(0, json.size() / 2), "truncated"}};
  for (const auto& file : files)
    EXPECT_THAT(error_from([&] { read_json(file.first); }).message, HasSubstr(file.second));
}

}  // namespace
}  // namespace cudaprobe::test
