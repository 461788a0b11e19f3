// The default tolerances against real `cudaprobe bench` runs. A file's letter is its machine.
#include "app/catalog.hpp"
#include "io/report_file.hpp"
#include "judge/fleet.hpp"
#include "judge/gate.hpp"
#include "render/comparison_sections.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

std::vector<Report> runs_in(const std::string& folder) {
  std::vector<Report> runs;
  for (const std::string& file : find_report_files({source_path("tests/data/" + folder)}).files) {
    runs.push_back(load_reports(file).front());
  }
  if (runs.size() < 3) throw std::runtime_error("the recorded runs are missing");
  return runs;
}

std::vector<Report> repeated_runs() {
  std::vector<Report> runs = runs_in("repeated-runs");
  runs.push_back(recorded_bench());
  return runs;
}

TEST(RepeatedRuns, RaiseNoAlarmAgainstOneAnother) {
  const std::vector<Report> runs = repeated_runs();
  for (const Report& baseline : runs) {
    for (const Report& current : runs) {
      for (const ComparedResult& row :
           compare_saved_run({baseline, read_rules("strict")}, current, probe_criteria()).rows) {
        EXPECT_TRUE(row.passed) << current.file << " against " << baseline.file << ": " << describe_row(row.id, row);
      }
    }
  }
}

// The second run is from another machine, which was compiling on 11 of its 16 cores.
TEST(RepeatedRuns, RaiseNoAlarmOnABusyHost) {
  const auto recorded = [](const std::string& name) {
    return load_reports(source_path("tests/data/schema-1/" + name)).at(0);
  };
  const Comparison comparison = compare_saved_run({recorded("bench-with-telemetry.json"), {}},
                                                  recorded("bench-on-busy-host.json"), probe_criteria());
  EXPECT_EQ(comparison.rows.size(), 67U);
  for (const ComparedResult& row : comparison.rows) EXPECT_TRUE(row.passed) << describe_row(row.id, row);
}

// One H200's runs a minute apart, while its host slowed. Only the second run's own comparison was removed.
TEST(RepeatedRuns, ASlowedHostFailsOnlyWhatDependsOnIt) {
  const Comparison comparison =
      compare_saved_run({load_reports(source_path("tests/data/slowed-host/h200-before.json")).at(0), {}},
                        load_reports(source_path("tests/data/slowed-host/h200.json")).at(0), probe_criteria());
  EXPECT_FALSE(comparison.passed);
  EXPECT_TRUE(comparison.only_host_slower);
  for (const ComparedResult& row : comparison.rows) {
    const bool uses_host =
        row.id.starts_with("init-cost/") || row.id.starts_with("memcpy/h2d/") || row.id.starts_with("memcpy/d2h/");
    EXPECT_TRUE(row.passed || uses_host) << describe_row(row.id, row);
  }
}

TEST(RepeatedRuns, ANoisyBaselineExcusesNoLastingFall) {
  const Report baseline = runs_in("unsteady-link").at(0);
  ASSERT_NEAR(result_with_id(baseline, pinned_id).value.value(), 42.7, 0.05);
  EXPECT_EQ(comparison_summary(
                compare_saved_run({baseline, {}}, with_time_scaled(baseline, pinned_id, 42.7 / 32), probe_criteria())),
            "Failed: 1 slower, 66 same");
}

TEST(RepeatedRuns, ShowAnUnsteadyLinkAtHalfItsRate) {
  const std::vector<Report> runs = runs_in("unsteady-link");
  for (const Report& run : runs) {
    for (const char* id : {pinned_id, "memcpy/d2h/bytes=268435456/memory=pinned"}) {
      for (const Report& baseline : runs) {
        EXPECT_FALSE(compare_saved_run({baseline, {}}, with_time_scaled(run, id, 2), probe_criteria()).passed)
            << run.file << " against " << baseline.file;
      }
    }
  }
}

TEST(RepeatedRuns, ShowASteadyLinkThatTakesATenthLonger) {
  const std::vector<Report> runs = runs_in("repeated-runs");
  ASSERT_EQ(runs.at(0).devices.at(0).uuid, runs.at(1).devices.at(0).uuid);
  EXPECT_FALSE(
      compare_saved_run({runs.at(0), {}}, with_time_scaled(runs.at(1), pinned_id, 1.1), probe_criteria()).passed);
}

TEST(RepeatedRuns, ShowAKernelThatTakesATenthLongerOnAnyMachine) {
  const std::vector<Report> runs = repeated_runs();
  for (const Report& run : runs) {
    for (const char* id : {tuned_id, "sweep/triad/block=256x1x1/size=268435456"}) {
      const Report slowed = with_time_scaled(run, id, 1.1);
      for (const Report& baseline : runs) {
        EXPECT_FALSE(compare_saved_run({baseline, {}}, slowed, probe_criteria()).passed)
            << run.file << " against " << baseline.file;
      }
    }
  }
}

TEST(RepeatedRuns, MakeAHealthyFleet) {
  FleetInput input;
  for (Report& run : repeated_runs()) {
    run.environment.time.reset();
    input.digests.push_back(
        digest_report(on_node(run, static_cast<int>(++input.reports)), run.file, probe_criteria()).at(0));
  }
  const Fleet fleet = survey_fleet(input, {}, input.reports);
  EXPECT_TRUE(fleet.groups.at(0).judged);
  EXPECT_TRUE(fleet.passed);
}

}  // namespace
}  // namespace cudaprobe::test
