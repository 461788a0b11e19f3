// What people read in place of ids.
#include "model/labels.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "hand_made_machines.hpp"
#include "io/report_file.hpp"
#include "judge/gate.hpp"
#include "probes/registry/registry.hpp"
#include "render/formats/formats.hpp"
#include "render/html/page_parts.hpp"
#include "render/parts/cells.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

TEST(Labels, SayWhatWasMeasured) {
  EXPECT_EQ(label_of(pinned_id), "Pinned copy to the GPU, 256 MiB");
  EXPECT_EQ(label_of("memory/read/level=l2"), "L2, read");
  EXPECT_EQ(label_of("sweep/blur/UNROLL=4/block=32x8x1/size=64x64"), "Kernel blur, block 32x8, UNROLL 4, size 64x64");
  EXPECT_EQ(label_of("links/write-engine/connection=NV18", 3), "Peer write by copy engine (NV18) with GPU 3");
}

TEST(Labels, KeepTheUsersNamesWhole) {
  EXPECT_EQ(label_of("profile/kernel/name=operator/<{bytes}>"), "Kernel operator/<{bytes}>");
  EXPECT_EQ(label_of("sweep/k/against=old/k.cu/block=1x1x1"), "Kernel old/k.cu (the reference for k), block 1");
}

TEST(Labels, OfAnUnknownIdAreItsOwnWords) {
  EXPECT_EQ(label_of("warp/shuffle/lanes=32"), "warp shuffle, lanes 32");
  EXPECT_EQ(label_of("memcpy/h2d"), "memcpy h2d");
  EXPECT_EQ(label_of(""), "");
}

TEST(Labels, TellApartEveryCaseOfEveryProbe) {
  std::set<std::string> ids;
  for (const Probe& probe : all_probes()) {
    for (const CaseGroup& group : probe.every_case(recorded_h100())) {
      for (const Case& one : group) ids.insert(one.result.id);
    }
  }
  for (const Report& report : {ScriptedLinks(on_nvswitch(2)).run(Depth::everything),
                               load_reports(source_path("tests/data/doctor/h100-init-cost-all.json")).front()}) {
    for (const Result& result : report.results) ids.insert(result.id);
  }
  ASSERT_GT(ids.size(), 200U);
  std::set<std::string> labels;
  for (const std::string& id : ids) {
    EXPECT_THAT(label_of(id), Not(::testing::ContainsRegex("[/=]|h2d|d2h|bytes"))) << id;
    EXPECT_TRUE(labels.insert(label_of(id)).second) << id;
  }
}

TEST(Labels, AreWhatATerminalShowsAsProgress) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0 || environment_variable("TERM") == "dumb") GTEST_SKIP() << "there is no terminal to draw on";
  std::array<char, 64> path{};
  ASSERT_EQ(::grantpt(terminal) + ::unlockpt(terminal) + ::ptsname_r(terminal, path.data(), path.size()), 0);
  const int screen = ::open(path.data(), O_WRONLY | O_NOCTTY | O_NONBLOCK);
  const int own_stderr = ::dup(STDERR_FILENO);
  ::dup2(screen, STDERR_FILENO);
  ScriptedLinks(on_nvswitch(2)).run(Depth::shortened);
  ::dup2(own_stderr, STDERR_FILENO);

  std::string shown(4096, '\0');
  shown.resize(std::max<ssize_t>(0, ::read(terminal, shown.data(), shown.size())));
  for (const int descriptor : {terminal, screen, own_stderr}) ::close(descriptor);
  EXPECT_THAT(shown, AllOf(HasSubstr("Peer write by copy engine"), Not(HasSubstr("links/"))));
}

Report with_a_slower_copy_and_launch() {
  const Report current = with_time_scaled(with_time_scaled(recorded_bench(), pinned_id, 3), enqueue_id, 3);
  return {.comparison = compare_saved_run({.baseline = recorded_bench()}, with_time_scaled(current, tuned_id, 0.9),
                                          probe_criteria())};
}

TEST(Labels, AreForPeopleAndIdsForPrograms) {
  const Report report = with_a_slower_copy_and_launch();
  for (const char* format : {"table", "md", "html"}) {
    EXPECT_THAT(format_named(format).render({report}, {probe_views()}),
                AllOf(HasSubstr(label_of(pinned_id)), Not(HasSubstr("bytes="))));
    // A tolerance or a limit is given by id.
    EXPECT_THAT(format_named(format).render({report}, {probe_views(), /*all=*/true}), HasSubstr(pinned_id));
  }
  for (const char* format : {"json", "csv", "prometheus", "junit"}) {
    EXPECT_THAT(format_named(format).render({report}, {probe_views()}),
                AllOf(HasSubstr(pinned_id), Not(HasSubstr(label_of(pinned_id)))));
  }
}

TEST(Labels, StandForWholeIdsInASavedMessage) {
  const std::vector<std::string> ids{"init-cost/context", "init-cost/context-again"};
  EXPECT_EQ(with_labels("init-cost/context-again: too slow", ids), "Creating the context again: too slow");
  EXPECT_EQ(with_labels("it lacks init-cost/context", ids), "it lacks Creating the context");
}

TEST(ChartOfChanges, PointsLeftForALowerRateAndForALongerTime) {
  const Chart chart = plot_changes(with_a_slower_copy_and_launch().comparison.value()).value();
  std::map<std::string, Bar> bars;
  for (const BarGroup& group : std::get<BarPlot>(chart.plot).groups) bars.emplace(group.label, group.bars.at(0));
  EXPECT_LT(bars.at(label_of(pinned_id)).value, 0);
  EXPECT_LT(bars.at(label_of(enqueue_id)).value, 0);
  EXPECT_EQ(bars.at(label_of(enqueue_id)).text, "200.0% worse");
  EXPECT_GT(bars.at(label_of(tuned_id)).value, 0);
}

}  // namespace
}  // namespace cudaprobe::test
