// `capture` and `sweep -- PROGRAM` around shell scripts that leave hand-made traces, and the reading of captures.
#include <csignal>

#include "support/expectations.hpp"
#include "support/hand_made_capture.hpp"
#include "support/hand_made_trace.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

class HandMadeProgram : public ::testing::Test {
 protected:
  // It does what the injected library would, and then the script.
  Words program(const std::string& script = "") const {
    write_hand_made_capture(scratch.path("model"));
    if (std::filesystem::create_directory(scratch.path("trace")))
      HandMadeTrace(scratch.path("trace")).launch("increment", 32, 3, 0.003);
    return {"sh", "-c", R"sh(cd "$0"
      for file in trace/*; do cp "$file" "$CUDAPROBE_INJECTION_FOLDER/1.${file#*.}"; done
      to=$(sed -n 's/.*"captures_folder":"\([^"]*\)".*/\1/p' "$CUDAPROBE_INJECTION_FOLDER/config.json")
      [ -z "$to" ] || cp model "$to/1"
      [ -z "$to" ] || echo '{"capture": {"symbol": "increment", "path": "'$to'/1"}}' >> "$CUDAPROBE_INJECTION_FOLDER/1.notes"
      )sh" + script,
            scratch.path()};
  }

  Words command(Words flags, const std::string& script = "") const {
    flags.insert(flags.end(), {"--json", "--"});
    std::ranges::copy(program(script), std::back_inserter(flags));
    return cudaprobe_command(flags);
  }

  Finished run(const Words& flags, const std::string& script = "") const {
    return Running(command(flags, script)).finish();
  }

  Scratch scratch;
  std::string saved = scratch.path("saved.capture");
};

TEST_F(HandMadeProgram, ItsOutputGoesToStderrAndItsFlagsStayItsOwn) {
  Words words = command({"capture"}, R"(echo "got $*"; test -s "$CUDA_INJECTION64_PATH")");
  words.insert(words.end(), {"--version", "--help", "-o", "--"});
  const Finished listed = Running(words).finish();
  EXPECT_EQ(listed.status, 0) << listed.err;
  EXPECT_EQ(listed.err, "got --version --help -o --\n");
  EXPECT_EQ(listed.report().program.value().kernels.at(0).calls, 3);
}

TEST_F(HandMadeProgram, BothRunsReadTheSameInput) {
  // More than a pipe holds.
  scratch.write("input", std::string(300000, 'x'));
  for (const char* shell : {R"(cat "$0" | "$@")", R"("$@" < "$0")"}) {
    Words words{find_tool({"sh"}), "-c", shell, scratch.path("input")};
    std::ranges::copy(command({"capture", "-o", saved}, "wc -c"), std::back_inserter(words));
    const Finished captured = Running(words).finish();
    EXPECT_EQ(captured.status, 0) << captured.err;
    EXPECT_THAT(captured.err, ::testing::MatchesRegex(".*will run twice.*\n300000\n.*again.*\n300000\n"));
  }
}

TEST_F(HandMadeProgram, NamingTheKernelTakesOneRunAndAFailureKeepsTheCapture) {
  const Finished captured = run({"capture", "--kernel", "incr", "-o", saved}, "echo ran; exit 7");
  EXPECT_EQ(captured.status, 4);
  EXPECT_EQ(captured.err, "ran\n");
  EXPECT_THAT(finding_text(captured.report(), "program_failed"), HasSubstr("exited with status 7"));
  EXPECT_EQ(open_capture(saved).program.value().exit_status, 7);
}

TEST_F(HandMadeProgram, ItGetsOurSignalsAndTheListIsKept) {
  Running running(
      command({"capture"}, "trap 'echo stopping; exit 5' TERM; echo ready; for i in $(seq 600); do sleep 0.1; done"));
  ASSERT_TRUE(running.wait_for_log("ready"));
  running.send(SIGTERM);
  const Finished stopped = running.finish();
  EXPECT_EQ(stopped.status, 128 + SIGTERM);
  EXPECT_THAT(stopped.err, HasSubstr("stopping"));
  EXPECT_EQ(stopped.report().program.value().exit_status, 5);
}

TEST_F(HandMadeProgram, OneThatWasKilledIsNotStartedAgain) {
  const Finished killed = run({"capture", "-o", saved}, "echo ran; kill -KILL $$");
  EXPECT_EQ(killed.status, 4);
  EXPECT_THAT(killed.err, ::testing::EndsWith("runs once.\nran\n"));
  EXPECT_THAT(finding_text(killed.report(), "not_captured"), HasSubstr("not run again"));
}

TEST_F(HandMadeProgram, ItEndsWhenWeAreKilledAndALaterRunClearsWhatWasLeft) {
  const Scratch temporary;
  const Variables variables{{"TMPDIR", temporary.path()}};
  Running running(command({"capture"}, "echo $$ > pid; echo ready; exec sleep 100"), variables);
  ASSERT_TRUE(running.wait_for_log("ready"));
  const auto folders = [&] {
    return std::ranges::distance(std::filesystem::directory_iterator(temporary.path()),
                                 std::filesystem::directory_iterator());
  };
  EXPECT_EQ(Running(command({"capture"}), variables).finish().status, 0);
  EXPECT_EQ(folders(), 1);
  running.send(SIGKILL);
  running.finish();
  EXPECT_TRUE(eventually([&] { return !is_running(std::stoll(contents_of(scratch.path("pid")))); }));
  EXPECT_EQ(Running(command({"capture"}), variables).finish().status, 0);
  EXPECT_EQ(folders(), 0);
}

TEST_F(HandMadeProgram, PlaceholdersExpandInACapturesName) {
  const Words words = command({"capture", "--kernel", "incr", "-o", scratch.path("new/{rank}.capture")});
  EXPECT_EQ(Running(words, {{"OMPI_COMM_WORLD_RANK", "3"}}).finish().status, 0);
  EXPECT_TRUE(is_capture_file(scratch.path("new/3.capture")));
  EXPECT_EQ(run({"capture", "-o", scratch.path("{gpu}.capture")}).status, 2);
}

TEST_F(HandMadeProgram, ALibrarysKernelsAreNotSweptAndCostOneRun) {
  const Finished swept = run({"sweep"}, R"(echo ran
      echo '{"launcher": {"symbol": "increment", "file": "libcudnn.so.9"}}' >> "$CUDAPROBE_INJECTION_FOLDER/1.notes")");
  EXPECT_EQ(swept.status, 0) << swept.err;
  EXPECT_THAT(swept.err, ::testing::EndsWith("without trials.\nran\n"));
  EXPECT_THAT(finding_text(swept.report(), "library_kernels"), HasSubstr("cuDNN"));
}

TEST_F(HandMadeProgram, AProgramWithoutKernelsOrCuptiSaysSo) {
  const auto with_log = [&](const std::string& log) {
    return run({"sweep"}, "cd $CUDAPROBE_INJECTION_FOLDER; rm 1.events; echo '" + log + "' > 1.notes");
  };
  const Finished idle = with_log("{}");
  EXPECT_EQ(idle.status, 4);
  EXPECT_THAT(finding_text(idle.report(), "no_kernels"), HasSubstr("exited with status 0, and launched no kernel"));
  const Finished blind = with_log(R"({"error": {"code": "cupti_missing", "message": "not found"}})");
  EXPECT_EQ(std::pair(blind.status, blind.error().code), std::pair(4, std::string("cupti_missing")));
}

TEST_F(HandMadeProgram, MistakesAreRefusedBeforeItRuns) {
  const std::string precious = scratch.write("results.dat", "precious");
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"capture", "-o", precious}, "which is not a capture"},
      {{"capture", "-o", "list.json"}, "a report's name"},
      {{"capture", "--launch", "2"}, "Give -o"},
      {{"sweep", "--launch", "0"}, "from 1 on"},
      {{"sweep", "--size", "64"}, "--size cannot apply"},
      {{"sweep", "-DTILE=8"}, "--from CAPTURE"},
      {{"sweep", "--source", "absent.cu"}, "absent.cu"},
      {{"sweep", "--source", example_kernel("saxpy.cu"), "-DTILE=8,16"}, "with one value"},
      {{"sweep", "saxpy"}, "not both"}};
  for (const auto& [flags, cause] : mistakes) {
    const Finished refused = run(flags, "echo started");
    EXPECT_EQ(refused.status, 2) << cause;
    EXPECT_THAT(refused.err, AllOf(HasSubstr(cause), Not(HasSubstr("started"))));
  }
  EXPECT_EQ(contents_of(precious), "precious");
}

TEST_F(HandMadeProgram, AnUnknownKernelStillShowsTheList) {
  const Finished refused = run({"sweep", "--kernel", "gemm"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(refused.report().program.value().kernels.size(), 1U);
}

TEST(CaptureReading, ADamagedOrForeignFileGetsItsCause) {
  const Scratch scratch;
  const std::string path = scratch.path("x.capture");
  const std::string whole = contents_of(write_hand_made_capture(path).path);
  const std::vector<std::pair<std::string, std::string>> files{
      {whole.substr(0, 20), "truncated"},
      {whole.substr(0, whole.size() - 1), "truncated"},
      {replace_all(whole, "\r\n", "\n"), "as if it were text"},
      {std::string(whole).replace(16, 1, "\x02"), "version 2, newer"},
      {"PK\x03\x04", "not a capture"}};
  for (const auto& [bytes, cause] : files)
    EXPECT_THAT(refusal_of(scratch.write("x.capture", bytes), ""), HasSubstr(cause));
  write_hand_made_capture(path, [](Capture& capture) { capture.allocations[0].bytes <<= 20; });
  EXPECT_THAT(refusal_of(path, "--dry-run"), HasSubstr("bytes that it does not have"));
  write_hand_made_capture(path, [](Capture& capture) { capture.arguments.pop_back(); });
  EXPECT_THAT(refusal_of(path, "--dry-run"), HasSubstr("not those of its kernel"));
  write_hand_made_capture(path);
  EXPECT_THAT(refusal_of(path, "--dry-run --arch sm_80"), HasSubstr("code for sm_90, which does not run on sm_80"));
  EXPECT_THAT(refusal_of(example_kernel("saxpy.cu"), "--dry-run --from " + path), HasSubstr("the same parameters"));
}

// Recorded on an H100, from `captured_program small 32`, less the program's folder. Every release must open it.
TEST(CaptureReading, OneOfVersion1IsPlannedWhole) {
  const Report report = dry_run(source_path("tests/data/capture-1/saxpy.capture"), "--block 32,64");
  EXPECT_EQ(report.results.at(0).id, "sweep/saxpy/block=32x1x1/size=224");
  EXPECT_TRUE(report.results.at(0).original);
  EXPECT_EQ(statuses_of(report), "ok ok ok");
  Words values;
  for (const InputDescription& input : swept(report).inputs) values.push_back(input.value);
  EXPECT_THAT(values, ElementsAre("0.5", "200 x f32", "200 x f32, changed", "200"));
}

}  // namespace
}  // namespace cudaprobe::test
