#include <regex>

#include "base/text.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

Words listed_commands() {
  Words names;
  const std::string help = run_cudaprobe({"--help"}).out;
  const std::string list = help.substr(help.find("Know a machine"));
  const std::regex entry(R"(\n  (\w\S+))");
  for (std::sregex_iterator found(list.begin(), list.end(), entry), end; found != end; ++found)
    names.push_back(found->str(1));
  return names;
}

TEST(Help, ListsTheReleasedCommands) {
  EXPECT_THAT(listed_commands(), ::testing::IsSupersetOf({"devices", "init-cost", "memcpy", "launch", "matmul", "sweep",
                                                          "bench", "report", "compare", "fleet"}));
}

TEST(Help, GroupsTheCommandsByJob) {
  const std::string help = run_cudaprobe({"--help"}).out;
  const auto under = [&](const char* job) { return split(split(help, job).at(1), "\n\n").at(0); };
  EXPECT_THAT(under("Speed up a program"), AllOf(HasSubstr("profile "), HasSubstr("sweep "), Not(HasSubstr("bench "))));
  EXPECT_THAT(under("Measure one thing"), AllOf(HasSubstr("memcpy "), Not(HasSubstr("sweep "))));
}

TEST(Help, OfSweepIsShortAndPointsToTheRest) {
  const std::string brief = run_cudaprobe({"sweep", "--help"}).out;
  EXPECT_LE(std::ranges::count(brief, '\n'), 40);
  EXPECT_THAT(brief, AllOf(HasSubstr("--explain"), Not(HasSubstr("--rtol")), HasSubstr("'cudaprobe help sweep'")));
  EXPECT_THAT(run_cudaprobe({"help", "sweep"}).out, AllOf(HasSubstr("--explain"), HasSubstr("--rtol")));
}

TEST(Help, IsACommandToo) {
  EXPECT_EQ(run_cudaprobe({"help"}).out, run_cudaprobe({"--help"}).out);
  EXPECT_EQ(run_cudaprobe({"help", "memcpy"}).out, run_cudaprobe({"memcpy", "--help"}).out);
  EXPECT_THAT(run_cudaprobe({"help", "swep"}).err, HasSubstr("'swep' is not a command"));
}

TEST(Help, EveryCommandHasExamplesThatItAccepts) {
  for (const std::string& command : listed_commands()) {
    const std::string examples = split(split(run_cudaprobe({"help", command}).out, "Examples\n").at(1), "\n\n").at(0);
    for (const std::string& example : split(examples, "\n")) {
      ASSERT_TRUE(example.starts_with("cudaprobe " + command)) << example;
      const Scratch scratch;
      std::filesystem::current_path(scratch.path());
      const Words words = split(split(replace_all(example, " python", " true"), " > ").at(0), " ");
      const Finished run = run_cudaprobe({words.begin() + 1, words.end()}, with_failing_driver());
      std::filesystem::current_path(source_path(""));
      // Its files are not here.
      if (run.status == 2) {
        EXPECT_THAT(run.err, HasSubstr("No such file")) << example;
      }
    }
  }
}

TEST(Usage, TheLabelAndTheHostnameAreSaved) {
  const Scratch scratch;
  run_cudaprobe({"doctor", "--label", "v1.2", "--hostname", "node7", "-o", scratch.path("{host}.json")},
                with_failing_driver());
  const Json environment = Json::parse(contents_of(scratch.path("node7.json")))["environment"];
  EXPECT_EQ(environment["label"], "v1.2");
  EXPECT_EQ(environment["hostname"], "node7");
  EXPECT_THAT(run_cudaprobe({"bench", "--hostname", ""}).err, HasSubstr("--hostname: it is empty"));
}

TEST(Help, FitsEightyColumnsForEveryCommand) {
  for (const std::string& command : listed_commands()) {
    const Finished run = run_cudaprobe({command, "--help"});
    EXPECT_EQ(run.status, 0) << command;
    EXPECT_THAT(run.out, AllOf(HasSubstr("Usage: cudaprobe " + command), HasSubstr("--json")));
    for (const std::string& line : split(replace_all(run.out, " ", "_"), "\n")) EXPECT_LE(line.size(), 80U) << line;
  }
}

TEST(Help, ForOneProbeUnderBenchIsThatProbes) {
  EXPECT_EQ(run_cudaprobe({"bench", "memcpy", "--help"}).out, run_cudaprobe({"memcpy", "--help"}).out);
  EXPECT_EQ(run_cudaprobe({"bench", "sweep", "matmul", "--help"}).out, run_cudaprobe({"sweep", "--help"}).out);
  EXPECT_EQ(run_cudaprobe({"bench", "launch", "matmul", "--help"}).out, run_cudaprobe({"bench", "--help"}).out);
}

TEST(Bench, DoesNotTakeAFlagsValueForAProbe) {
  EXPECT_THAT(run_cudaprobe({"bench", "--baseline", "matmul"}).err, HasSubstr("cannot read matmul"));
  EXPECT_THAT(run_cudaprobe({"bench", "sweep", "k.cu", "--kernel", "launch"}).err, HasSubstr("cannot read k.cu"));
  EXPECT_THAT(run_cudaprobe({"bench", "--config", "memory", "--all", "launch", "--help"}).out,
              HasSubstr("Usage: cudaprobe launch"));
}

TEST(Help, LeavesStdoutToJson) {
  EXPECT_EQ(run_cudaprobe({"--version"}).out, "cudaprobe " + tool_version() + "\n");
  EXPECT_EQ(run_cudaprobe({"--version", "--json"}).report().environment.tool_version, tool_version());
  const Finished run = run_cudaprobe({"memcpy", "--help", "--json"});
  EXPECT_FALSE(run.report().error);
  EXPECT_THAT(run.err, HasSubstr("Usage:"));
}

TEST(Usage, MistakesAreNamedBeforeTheGpuIsTouched) {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "no command"},
      {{"memcopy"}, "'memcopy' is not a command"},
      {{"-d", "0", "launch"}, "-d must come after"},
      {{"launch", "--frobnicate"}, "--frobnicate"},
      {{"launch", "-d", "first"}, "'first' does not name a GPU"},
      {{"launch", "--timeout", "0"}, "--timeout: '0' is not above zero"},
      {{"launch", "--timeout", "1", "--timeout", "2"}, "more than once"},
      {{"launch", "-o", "run.xyz"}, "names no format"},
      {{"launch", "-o", "{node}.json"}, "unknown placeholder"},
      {{"launch", "--format", "yaml"}, "'yaml' is not a format"},
      {{"memcpy", "--size", "64QiB"}, "--size: '64QiB' has the unknown unit"},
      {{"memcpy", "--size", "1,000,000"}, "thousands separator"},
      {{"memcpy", "--size", "\xff\xfe"}, "is not a size"},
      {{"memcpy", "--memory", "pined"}, "'pined' is not known"},
      {{"memcpy", "--memory", "device", "--direction", "h2d"}, "only with --direction d2d"},
      {{"bench", "memcpy", "--direction", "up"}, "--direction: 'up'"},
      {{"bench", "everything"}, "'everything' is not known"},
      {{"matmul", "--size", "64x64"}, "two dimensions"},
      {{"matmul", "--dtype", "fp64", "--kernel", "tuned"}, "does not go with --dtype fp64"},
      {{"memory", "--size", "1000"}, "whole cache lines"},
      {{"memory", "--test", "stride", "--size", "1MiB"}, "--test leaves out"},
      {{"matmul", "--dtype", "int3"}, "'int3' is not known"},
      {{"sweep"}, "needs a kernel"},
      {{"sweep", "saxpi"}, "'saxpi'"},
      {{"sweep", "triad", "--size", "8x8"}, "does not suit triad"},
      {{"sweep", "triad", "--block", "1024..32"}, "ends before it starts"},
      {{"launch", "--tolerance", "5%"}, "needs --baseline"},
      {{"launch", "--tolerance", "0.05"}, "'0.05' is not a percentage"},
      {{"launch", "--max", "lunch/enqueue=5"}, "'lunch/enqueue' matches no result"},
      {{"launch", "--min", "fast"}, "not a pattern and a number"},
      {{"launch", "--baseline", recorded_bench_path(), "--tolerance", "launch/x=5%"}, "matches no result"},
      {{"compare", "one.json"}, "CURRENT"},
      {{"fleet", "out", "--expect-count", "0"}, "above zero"},
      {{"report"}, "FILE"}};
  for (auto [arguments, cause] : mistakes) {
    SCOPED_TRACE(join(arguments, " "));
    const Finished plain = run_cudaprobe(arguments, with_failing_driver());
    EXPECT_EQ(plain.status, 2);
    EXPECT_EQ(plain.out, "");
    EXPECT_THAT(plain.err, HasSubstr(cause));

    arguments.emplace_back("--json");
    const Finished json = run_cudaprobe(arguments, with_failing_driver());
    EXPECT_EQ(json.status, 2);
    EXPECT_EQ(json.error().code, "usage");
  }
}

TEST(Usage, AMistakeNeitherReplacesTheOutputFileNorHidesBehindExitZero) {
  const Scratch scratch;
  const std::string file = scratch.write("baseline.json", "precious");
  EXPECT_EQ(run_cudaprobe({"sweep", "saxpi", "-o", file, "--exit-zero"}).status, 2);
  EXPECT_EQ(contents_of(file), "precious");
}

TEST(Usage, AnUnwritableFileIsFoundBeforeMeasuring) {
  const Scratch scratch;
  const Finished run =
      run_cudaprobe({"bench", "--json", "-o", scratch.path("missing/run.json")}, with_failing_driver());
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.error().message, HasSubstr("folder does not exist"));
}

TEST(SweepList, NeedsNoGpu) {
  const Finished run = run_cudaprobe({"sweep", "--list"}, with_failing_driver());
  EXPECT_EQ(run.status, 0);
  for (const char* name : {"vecadd", "grid-stride", "triad", "matadd", "transpose", "reduce", "fma", "matmul"}) {
    EXPECT_THAT(run.out, HasSubstr(name));
  }
  EXPECT_EQ(run_cudaprobe({"sweep", "--list", "--json"}).json()["kernels"][0]["name"], "vecadd");
}

}  // namespace
}  // namespace cudaprobe::test
