// Whole outputs against the snapshots in tests/golden. scripts/renew-golden.sh writes them anew.
#include <regex>
#include <set>

#include "base/text.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

void expect_golden(const std::string& name, const std::string& output) {
  const std::filesystem::path file = source_path("tests/golden/" + name);
  if (environment_variable("CUDAPROBE_RENEW_GOLDEN")) {
    std::filesystem::create_directories(file.parent_path());
    write_file_atomically(file, output);
  }
  EXPECT_EQ(output, contents_of(file)) << name << " differs. If it should, run scripts/renew-golden.sh.";
  if (!name.ends_with(".txt")) return;
  for (const std::string& line : split(replace_all(output, " ", "_"), "\n"))
    EXPECT_LE(line.size(), 80U) << name << ": " << line;
}

// A whole copy would hide the few fields that a newer version adds to a saved report.
std::string json_changes(const std::string& saved, const std::string& printed) {
  static const std::regex index(R"(/\d+)");
  std::set<std::string> lines;
  for (const Json& change : Json::diff(Json::parse(saved), Json::parse(printed))) {
    lines.insert(change["op"].get<std::string>() + " " +
                 std::regex_replace(change["path"].get<std::string>(), index, "/*") + " " +
                 change.value("value", Json()).dump() + "\n");
  }
  return join({lines.begin(), lines.end()}, "");
}

// `compare` and `fleet` also describe the machine that they run on.
std::string without_this_machine(const std::string& extension, const std::string& output) {
  static const std::regex about_the_run(R"(\ncudaprobe_run_[^\n]*| (hostname|timestamp)="[^"]*")");
  if (extension == "prom" || extension == "xml") return std::regex_replace(output, about_the_run, "");
  if (extension != "json") return output;
  Json document = Json::parse(output);
  document.erase("environment");
  return pretty_json(document);
}

using Outputs = std::map<std::string, std::string>;

// By extension. Paths are relative to tests/data, since some formats show them.
Outputs outputs_of(Words arguments, const Words& extensions) {
  std::filesystem::current_path(source_path("tests/data"));
  const Scratch scratch;
  for (const std::string& extension : extensions) {
    arguments.insert(arguments.end(), {"-o", scratch.path("out." + extension)});
  }
  const Finished run = run_cudaprobe(arguments);
  EXPECT_LE(run.status, 1) << run.err;
  Outputs outputs;
  for (const std::string& extension : extensions) outputs[extension] = contents_of(scratch.path("out." + extension));
  return outputs;
}

Outputs in_every_format(Words arguments) {
  Outputs outputs = outputs_of(arguments, {"txt", "json", "csv", "md", "html", "prom", "xml"});
  arguments.emplace_back("--all");
  outputs["all.txt"] = outputs_of(arguments, {"txt"})["txt"];
  return outputs;
}

void expect_golden_verdict(const std::string& name, const Words& arguments) {
  const std::string folder = name + "/output.";
  for (const auto& [extension, output] : in_every_format(arguments)) {
    expect_golden(folder + extension, without_this_machine(extension, output));
  }
}

class GoldenReport : public ::testing::TestWithParam<const char*> {};

TEST_P(GoldenReport, IsUnchangedInEveryFormat) {
  const std::string file = std::string(GetParam()) + ".json";
  Outputs outputs = in_every_format({"report", file});
  outputs["json.changes"] = json_changes(contents_of(file), outputs["json"]);
  outputs.erase("json");
  const std::string folder = "report-" + std::filesystem::path(file).stem().string() + "/output.";
  for (const auto& [extension, output] : outputs) expect_golden(folder + extension, output);
}

INSTANTIATE_TEST_SUITE_P(Golden, GoldenReport,
                         ::testing::Values("schema-1/bench-with-telemetry", "schema-1/devices", "schema-1/memory",
                                           "doctor/h100-busy-host", "doctor/h100-init-cost-all", "patterns/divergence",
                                           "patterns/launch", "patterns/memcpy", "patterns/scaling",
                                           "sweeps/sweep-explained", "sweeps/sweep-verified"));

TEST(Golden, OverlaidRuns) {
  expect_golden("overlaid.html",
                outputs_of({"report", "repeated-runs/a1.json", "repeated-runs/b1.json"}, {"html"})["html"]);
}

TEST(Golden, Comparison) {
  expect_golden_verdict("compare", {"compare", "repeated-runs/a1.json", "repeated-runs/b1.json", "--tolerance", "5%"});
}

TEST(Golden, Fleet) { expect_golden_verdict("fleet", {"fleet", "repeated-runs", "unsteady-link", "schema-1"}); }

// The input is too large to keep, and so are most of its formats.
Outputs expect_golden_tables(const std::string& folder, const std::string& command,
                             const std::vector<Report>& reports) {
  const Scratch scratch;
  Words arguments{command};
  for (const Report& report : reports)
    arguments.push_back(save_report(scratch, std::to_string(arguments.size()) + ".json", report));
  Outputs outputs = outputs_of(arguments, {"txt", "md", "json", "csv", "prom"});
  const std::string here = std::filesystem::path(arguments.back()).parent_path();
  for (const char* extension : {"txt", "md"})
    expect_golden(folder + "/output." + extension, replace_all(outputs[extension], here, "out"));
  return outputs;
}

TEST(Golden, EightGpusFitAHundredLinesAndLoseNothing) {
  const Report node = hand_made_node(8, 5);
  Outputs outputs = expect_golden_tables("hand-made-node", "report", {node});
  EXPECT_LE(std::ranges::count(outputs["txt"], '\n'), 100);
  EXPECT_EQ(Json::parse(outputs["json"])["results"].size(), node.results.size());
  EXPECT_EQ(std::ranges::count(outputs["csv"], '\n'), std::ssize(node.results) + 1);
  EXPECT_EQ(split(outputs["prom"], "\ncudaprobe_result_ok{").size(), node.results.size() + 1);
}

TEST(Golden, ThirtyRunsThatEachLoseOnePercent) {
  std::vector<double> factors{1};
  while (factors.size() < 30) factors.push_back(factors.back() * 1.01);
  Outputs outputs = expect_golden_tables("hand-made-history", "report", hand_made_history(factors));
  EXPECT_EQ(Json::parse(outputs["json"])["reports"].back()["findings"].back()["code"], "drift");
  EXPECT_THAT(outputs["prom"], HasSubstr(R"(code="drift")"));
}

TEST(Golden, AFleetWithASlowGpu) {
  expect_golden_tables("hand-made-fleet", "fleet", {hand_made_node(4), hand_made_node(4, 2, 1)});
}

TEST(Golden, Help) {
  const std::string help = run_cudaprobe({"--help"}).out;
  expect_golden("help/cudaprobe.txt", help);
  const std::string commands = help.substr(help.find("Know a machine\n"));
  const std::regex entry(R"(\n  (\w\S+))");
  for (std::sregex_iterator found(commands.begin(), commands.end(), entry), end; found != end; ++found) {
    expect_golden("help/" + found->str(1) + ".txt", run_cudaprobe({found->str(1), "--help"}).out);
  }
  expect_golden("help/sweep.all.txt", run_cudaprobe({"help", "sweep"}).out);
}

TEST(Golden, BuiltinKernels) { expect_golden("sweep-list.txt", run_cudaprobe({"sweep", "--list"}).out); }

}  // namespace
}  // namespace cudaprobe::test
