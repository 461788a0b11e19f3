// A machine that is short of disk or memory says so.
#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

// The script ends by running its arguments, which are cudaprobe's command line.
Finished run_within(Words wrapper, const std::string& script, const Words& arguments, const Variables& variables = {}) {
  wrapper.insert(wrapper.end(), {find_tool({"sh"}), "-c", script + R"( && exec "$0" "$@")"});
  std::ranges::copy(cudaprobe_command(arguments), std::back_inserter(wrapper));
  return Running(wrapper, variables).finish();
}

TEST(ShortOfRoom, AFullTemporaryFolderIsNamed) {
  const std::string unshare = find_tool({"unshare"});
  const Scratch scratch;
  const Variables variables{{"TMPDIR", scratch.path()}, {"XDG_CACHE_HOME", scratch.path()}};
  const auto with_room = [&](const std::string& size, const Words& arguments) {
    return run_within({unshare, "-rm"}, "mount -t tmpfs -o size=" + size + R"( none "$TMPDIR")", arguments, variables);
  };
  if (unshare.empty() || with_room("4k", {"--version"}).status != 0)
    GTEST_SKIP() << "this user cannot mount a small folder";
  // The second has room to start, and not for what nvcc writes.
  for (const char* size : {"4k", "1100k"}) {
    const Finished run =
        with_room(size, {"sweep", example_kernel("saxpy.cu"), "--size", "1e6", "--dry-run", "--compiler", "nvcc"});
    EXPECT_EQ(run.status, 4) << size;
    EXPECT_THAT(run.err, AllOf(HasSubstr("is full"), HasSubstr("TMPDIR"))) << size;
  }
}

TEST(ShortOfRoom, RunningOutOfHostMemoryIsNamed) {
  if (CUDAPROBE_IS_SANITIZED) GTEST_SKIP() << "AddressSanitizer cannot start under a limit on memory";
  const Scratch scratch;
  const std::string large = scratch.write("large.json", "[\"" + std::string(60 << 20, 'x') + "\"]");
  const Finished run = run_within({}, "ulimit -v 150000", {"report", large});
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.err, HasSubstr("the host ran out of memory"));
}

TEST(ShortOfRoom, AReportTooLargeToReadBackIsSavedWithAWarning) {
  const Scratch scratch;
  const std::string half =
      scratch.write("half.json", R"({"schema_version": 1, "results": [], "environment": {"os": ")" +
                                     std::string(33 << 20, 'x') + "\"}}");
  const Finished run = run_cudaprobe({"report", "-q", half, half, "-o", scratch.path("both.json")});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("both.json back, since it is larger than 64 MiB"));
  EXPECT_GT(std::filesystem::file_size(scratch.path("both.json")), 66U << 20);
}

}  // namespace
}  // namespace cudaprobe::test
