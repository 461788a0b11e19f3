#include <fcntl.h>
#include <pty.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

// Later releases may add fields, but must keep every one that was saved.
void expect_kept(const Json& saved, const Json& now, const std::string& path) {
  if (saved.is_primitive() || saved.empty()) {
    EXPECT_EQ(saved, now) << path;
    return;
  }
  if (saved.is_array()) {
    ASSERT_EQ(saved.size(), now.size()) << path;
  }
  size_t index = 0;
  for (const auto& item : saved.items()) {
    ASSERT_TRUE(saved.is_array() || now.contains(item.key())) << path << "/" << item.key();
    expect_kept(item.value(), saved.is_array() ? now[index++] : now[item.key()], path + "/" + item.key());
  }
}

TEST(Report, OpensEveryReleasedReportWhole) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/data/schema-1"))) {
    const Finished run = run_cudaprobe({"report", "--json", entry.path()});
    ASSERT_EQ(run.status, 0) << run.err;
    expect_kept(Json::parse(contents_of(entry.path())), run.json(), entry.path().filename());
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(Report, ShowsTheExampleAsRecordedInPlainEightyColumnText) {
  const Finished run = run_cudaprobe({"report", source_path("examples/h100.json")});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("was recorded on"));
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("H100"), ::testing::ContainsRegex("Pageable copy to the GPU, 256 MiB[ .0-9~]*GB/s\n"),
                    HasSubstr("Use block")));
  EXPECT_TRUE(std::all_of(run.out.begin(), run.out.end(), [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  for (const std::string& line : split(replace_all(run.out, " ", "_"), "\n")) EXPECT_LE(line.size(), 80U) << line;
  EXPECT_LE(split(run.out, "\n").size(), 55U);
  EXPECT_EQ(split(run.out, "stable").size(), 2U);
}

std::string on_a_terminal(const Variables& variables) {
  int ours = -1;
  int theirs = -1;
  if (::openpty(&ours, &theirs, nullptr, nullptr, nullptr) != 0) throw std::runtime_error("no terminal");
  const Descriptor screen(ours);
  Running running(cudaprobe_command({"report", recorded_bench_path()}), variables, theirs);
  ::close(theirs);
  std::string shown;
  Deadline deadline(60);
  for (std::string more = "start"; !more.empty(); shown += more) more = read_before(ours, deadline).value();
  return shown;
}

TEST(Report, DecoratesOnlyATerminalThatWantsIt) {
  EXPECT_THAT(on_a_terminal({{"TERM", "xterm"}, {"NO_COLOR", ""}, {"LC_ALL", "C.UTF-8"}}),
              AllOf(HasSubstr("\x1b[1m"), HasSubstr("\u2588")));
  EXPECT_THAT(on_a_terminal({{"TERM", "xterm"}, {"NO_COLOR", "1"}, {"LC_ALL", "C"}}),
              AllOf(Not(HasSubstr("\x1b")), HasSubstr("###")));
}

TEST(Report, SavesEachFormatByItsExtension) {
  const Scratch scratch;
  const Finished run = run_cudaprobe({"report", recorded_bench_path(), "-o", scratch.path("a.txt"), "-o",
                                      scratch.path("gpu{gpu}.CSV"), "--output=" + scratch.path("a.md")});
  EXPECT_EQ(contents_of(scratch.path("a.txt")), run.out);
  EXPECT_EQ(split(trim(contents_of(scratch.path("gpu0.CSV"))), "\n").size(), recorded_bench().results.size() + 1);
  EXPECT_THAT(contents_of(scratch.path("a.md")), HasSubstr("| Value |  | Of peak |"));
}

TEST(Report, OfSeveralFilesIsOneDocumentThatReadsBack) {
  const Scratch scratch;
  const Finished both = run_cudaprobe({"report", recorded_bench_path(), recorded_bench_path(), "--json"});
  EXPECT_EQ(both.json().at("reports").size(), 2U);
  EXPECT_EQ(run_cudaprobe({"report", "--json", scratch.write("both.json", both.out)}).out, both.out);
}

TEST(Report, NamesABadFileAndTheCause) {
  const Scratch scratch;
  const std::string good = contents_of(recorded_bench_path());
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "empty"},
      {good.substr(0, good.size() / 2), "truncated"},
      {"id,value\n", "not valid JSON"},
      {R"({"benchmarks": []})", "not a cudaprobe report"},
      {R"({"schema_version": 99, "results": []})", "newer"},
      {std::string(100000, '['), "nested"},
      {replace_all(good, R"("status": "ok")", R"("status": "fine")"), "results[0].status"},
      {replace_all(good, R"("status": "ok",)", ""), "results[0] has no status"},
      {replace_all(good, R"("status": "ok",)", R"("status": "failed", "status": "ok",)"), "\"status\" twice"},
      {replace_all(good, R"("id": "init-cost/context")", R"("id": "init-cost/driver")"), "init-cost/driver twice"},
      {good + good, "more text follows"},
      {good + '\0' + good, "zero bytes"},
      {replace_all(good, "H100", "H\xe9"), "not UTF-8"},
      {good.substr(0, good.find("true") + 2) + "\n", "truncated"},
      {R"({"schema_version": 1e999})", "too large"}};
  for (const auto& [content, cause] : files) {
    const Finished run = run_cudaprobe({"report", "--json", scratch.write("bad.json", content)});
    EXPECT_EQ(run.status, 2);
    EXPECT_EQ(run.error().code, "bad_input");
    EXPECT_THAT(run.error().message, AllOf(HasSubstr("bad.json"), HasSubstr(cause)));
  }
}

TEST(Report, RefusesAFileBeyondItsLimits) {
  const Scratch scratch;
  const std::string huge = scratch.write("huge.json", "{");
  std::filesystem::resize_file(huge, (64 << 20) + 1);
  EXPECT_THAT(run_cudaprobe({"report", huge}).err, HasSubstr("larger than the limit of 64 MiB"));

  std::string wide = "{";
  for (int key = 0; key <= 1000; ++key) wide += "\"" + std::to_string(key) + "\": 0,";
  EXPECT_THAT(run_cudaprobe({"report", scratch.write("wide.json", wide)}).err, HasSubstr("more than 1000 keys"));

  std::string many = "[";
  for (int list = 0; list < 500'000; ++list) many += "[],";
  EXPECT_THAT(run_cudaprobe({"report", scratch.write("many.json", many)}).err, HasSubstr("more than 500000 objects"));
}

TEST(Report, ReadsTheSameHoweverTheFileWasSaved) {
  const std::string good = contents_of(recorded_bench_path());
  const std::string windows = replace_all(good, "\n", "\r\n");
  std::string utf16 = "\xff\xfe";
  for (const char letter : windows) utf16 += {letter, '\0'};
  // The unordered type sorts every object's keys.
  const std::string sorted = nlohmann::json::parse(good).dump();
  const std::string extended = replace_all(good, R"("status":)", R"("added": {"later": [1, null]}, "status":)");

  const Scratch scratch;
  const std::string expected = run_cudaprobe({"report", "--json", recorded_bench_path()}).out;
  for (const std::string& variant : {"\xef\xbb\xbf" + good, windows, utf16, sorted, extended}) {
    const Finished run = run_cudaprobe({"report", "--json", scratch.write("variant.json", variant)});
    EXPECT_TRUE(run.out == expected) << run.err;
  }
}

TEST(Report, ToAFullDiskIsExit4) {
  const Descriptor full(::open("/dev/full", O_WRONLY | O_CLOEXEC));
  const Finished run = Running(cudaprobe_command({"report", recorded_bench_path()}), {}, full.get()).finish();
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.err, HasSubstr("No space left"));
}

}  // namespace
}  // namespace cudaprobe::test
