// The account, the step and the fixes, on the traces in tests/data/traces, which were recorded on H100s.
#include "base/json.hpp"
#include "io/files.hpp"
#include "profile/profile.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

class RecordedProfile : public ::testing::TestWithParam<std::string> {
 protected:
  Profile profile_of(const std::string& name) {
    const std::map<Rate, const char*> rate_names{{Rate::pinned_to_device, "pinned_to_device"},
                                                 {Rate::pinned_to_host, "pinned_to_host"},
                                                 {Rate::pageable_to_device, "pageable_to_device"},
                                                 {Rate::fault_to_device, "fault_to_device"},
                                                 {Rate::fault_to_host, "fault_to_host"},
                                                 {Rate::prefetch_to_device, "prefetch_to_device"},
                                                 {Rate::prefetch_to_host, "prefetch_to_host"},
                                                 {Rate::pinning, "pinning"},
                                                 {Rate::device_memory, "device_memory"},
                                                 {Rate::graph_node, "graph_node"},
                                                 {Rate::empty_kernel, "empty_kernel"},
                                                 {Rate::empty_block, "empty_block"},
                                                 {Rate::round_trip, "round_trip"}};
    run = Json::parse(read_file(source_path("tests/data/traces/runs.json"), INT32_MAX)).at(name);
    const Json& times = run.at("window");
    const auto traces = read_traces(build_path("traces/" + name));
    std::vector<Finding> findings;
    const TimeWindow window =
        traced_window(traces, {times.at("start"), times.at("end"), times.at("shutdown_start")}, findings);
    const auto rate = [&](Rate which, int64_t /*bytes*/) {
      return run.at("rates").at(rate_names.at(which)).get<double>();
    };
    Profile made =
        make_profile(traces, window, {run.at("cost").at("launch"), run.at("cost").at("wait")}, rate, findings);
    EXPECT_THAT(findings, IsEmpty());
    double parts = 0;
    for (const auto& [part, seconds] : made.parts) parts += seconds;
    EXPECT_NEAR(parts, made.wall_seconds, 1e-6);
    return made;
  }

  Json run;
};

TEST_P(RecordedProfile, TheFixComesFirstWithinAQuarterOfWhatItsEditSaved) {
  const ProfileFix first = profile_of(GetParam()).fixes.at(0);
  EXPECT_EQ(first.code, GetParam());
  EXPECT_NEAR(first.saves_seconds / run.at("saved_seconds").get<double>(), 1, 0.25);
}

INSTANTIATE_TEST_SUITE_P(Each, RecordedProfile,
                         ::testing::Values("pageable_copies", "repeated_copies", "small_copies", "allocation_in_loop",
                                           "launch_bound", "sync_in_loop", "page_faults", "jit_compilation",
                                           "slow_kernel"));

TEST_F(RecordedProfile, TwoBusyStreamsCountOnceAndNeedNoFix) {
  const Profile profile = profile_of("two_streams");
  EXPECT_EQ(profile.kernels.at(0).calls, 2000);
  EXPECT_LT(profile.seconds_of(TimePart::kernel), profile.kernels.at(0).seconds);
  EXPECT_EQ(profile.ranges.at(0).count, 2000);
  EXPECT_THAT(profile.fixes, IsEmpty());
}

TEST_F(RecordedProfile, AnEagerTransformerLeavesTheGpuIdleBetweenItsLaunches) {
  const Profile profile = profile_of("eager_pytorch");
  EXPECT_EQ(profile.step.value().count, 610);
  // The script timed its last 600 steps itself.
  EXPECT_NEAR(profile.step->seconds, 4.98 / 600, 0.5e-3);
  EXPECT_GT(profile.step->gpu_idle_share, 0.8);
  const ProfileFix& fix = profile.fixes.at(0);
  EXPECT_EQ(std::tuple(fix.code, fix.site.file, fix.site.line), std::tuple("launch_bound", "/recorded/train.py", 11));
  EXPECT_THAT(fix.advice, HasSubstr("reduce-overhead"));
}

}  // namespace
}  // namespace cudaprobe::test
