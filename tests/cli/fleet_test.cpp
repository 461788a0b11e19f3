#include <set>

#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

void save_healthy_nodes(const Scratch& scratch, int count) {
  const Report recorded = recorded_bench();
  for (int node = 0; node < count; ++node) {
    save_report(scratch, "out/node" + std::to_string(node) + ".json", on_node(recorded, node));
  }
}

TEST(Fleet, PassesHealthyNodesAndIgnoresItsOwnOutput) {
  const Scratch scratch;
  save_healthy_nodes(scratch, 3);
  scratch.write("out/slurm-1.out", "not a report");
  for (int run = 0; run < 2; ++run) {
    const Finished finished = run_cudaprobe({"fleet", scratch.path("out"), "-o", scratch.path("out/fleet.json")});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, HasSubstr("Passed: no outliers or failures (3 reports)"));
  }
  const Finished short_of_one = run_cudaprobe({"fleet", scratch.path("out"), "--expect-count", "4"});
  EXPECT_EQ(short_of_one.status, 1);
  EXPECT_THAT(short_of_one.out, HasSubstr("1 of the 4 expected did not report"));
}

TEST(Fleet, TakesItsHostsFromAListOrAFile) {
  const Scratch scratch;
  save_healthy_nodes(scratch, 3);
  const auto expecting = [&](const std::string& hosts) {
    return run_cudaprobe({"fleet", scratch.path("out"), "--expect-hosts", hosts});
  };
  EXPECT_EQ(expecting("node[0-2]").status, 0);
  const Finished run =
      expecting("@" + scratch.write("hosts", "\xef\xbb\xbf# rack 1\r\nnode0 slots=8\r\n\r\nnode[1-4]"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, ::testing::HasSubstr("Hosts to drain:\n  node[3-4]\n"));
  for (const std::string& bad : Words{"node[0-", "@" + scratch.path("absent"), "@" + scratch.write("empty", "")})
    EXPECT_EQ(expecting(bad).status, 2) << bad;
}

TEST(Fleet, ABadFileDoesNotHideTheSlowGpu) {
  const Scratch scratch;
  save_healthy_nodes(scratch, 3);
  save_report(scratch, "out/rack2/slow.json", on_node(with_time_scaled(recorded_bench(), tuned_id, 1.25), 7));
  scratch.write("out/cut.json", "{\"schema_version\": 1,");
  const Finished run = run_cudaprobe({"fleet", scratch.path("out"), scratch.path("absent.json")});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, AllOf(HasSubstr("Outlier: node7 GPU 0"), HasSubstr("GPU-7"),
                             HasSubstr("Matmul fp32, tuned, side 4096"), HasSubstr("-20.0%"), HasSubstr("cut.json"),
                             HasSubstr("Failed: 1 slow GPU, 2 unreadable files (4 reports)")));
}

TEST(Fleet, FollowsLinkedFoldersOnceAndListsALinkToNothing) {
  const Scratch scratch;
  save_healthy_nodes(scratch, 3);
  save_report(scratch, "rack2/slow.json", on_node(with_time_scaled(recorded_bench(), tuned_id, 1.25), 7));
  std::filesystem::create_symlink("../rack2", scratch.path("out/rack2"));
  std::filesystem::create_symlink("../out", scratch.path("rack2/back"));
  std::filesystem::create_symlink("../rack3", scratch.path("out/rack3"));
  EXPECT_THAT(run_cudaprobe({"fleet", scratch.path("out")}).out,
              AllOf(HasSubstr("Failed: 1 slow GPU, 1 unreadable file (4 reports)"), HasSubstr("link to nothing")));
}

TEST(Fleet, WithNothingReadableIsExit2) {
  const Scratch scratch;
  EXPECT_EQ(run_cudaprobe({"fleet", scratch.path()}).status, 2);
  scratch.write("empty.json", "");
  const Finished run = run_cudaprobe({"fleet", scratch.path(), "--json"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.error().message, HasSubstr("empty.json: it is empty"));
}

// Each rank's CUDA fails in its own way, beside the saved reports of healthy nodes.
TEST(Fleet, UnderMpirunListsEveryRankThatFailed) {
  TOOL_OR_SKIP(mpirun, "mpirun.openmpi", "orterun");
  const Scratch scratch;
  const auto launch = [&](const Words& flags) {
    Words command{mpirun, "--oversubscribe", "--host", "localhost:3"};
    for (const char* fault : {"STANDIN_ERROR=100", "STANDIN_ERROR=802", "STANDIN_ABORT=1"}) {
      // mpirun may put the system's libraries first, and a real driver with them.
      const std::string libraries = "LD_LIBRARY_PATH=" + with_failing_driver().at("LD_LIBRARY_PATH");
      command.insert(command.end(),
                     {"-n", "1", "env", libraries, fault, build_path("cudaprobe"), "bench", "-d", "local"});
      command.insert(command.end(), flags.begin(), flags.end());
      command.emplace_back(":");
    }
    command.pop_back();
    return Running(command, with_failing_driver({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                                                 {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                                                 {"OMPI_MCA_plm_rsh_agent", "false"}}))
        .finish();
  };
  EXPECT_NE(launch({}).status, 0);
  const Finished job = launch({"--exit-zero", "-o", scratch.path("out/{host}-{rank}.json")});
  ASSERT_EQ(job.status, 0) << job.err;

  save_healthy_nodes(scratch, 3);
  const Finished run = run_cudaprobe({"fleet", scratch.path("out"), "--expect-count", "7", "--json"});
  EXPECT_EQ(run.status, 1);
  const Fleet fleet = run.report().fleet.value();
  std::set<std::pair<int64_t, std::string>> failures;
  for (const FleetFailure& failure : fleet.failed) failures.emplace(failure.origin->rank.value(), failure.code);
  using ::testing::Pair;
  EXPECT_THAT(failures, ElementsAre(Pair(0, "no_device"), Pair(1, "fabric_manager"), Pair(2, "driver_error")));
  EXPECT_EQ(fleet.shortfall, 1);
  EXPECT_TRUE(fleet.groups.at(0).judged);
}

}  // namespace
}  // namespace cudaprobe::test
