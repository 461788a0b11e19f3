#include "analysis/outliers.hpp"

#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

// A node for each factor, by which its matmul takes longer.
std::vector<Report> nodes_taking(const std::vector<double>& factors) {
  const Report recorded = recorded_bench();
  std::vector<Report> reports;
  reports.reserve(factors.size());
  for (const double factor : factors) {
    reports.push_back(on_node(with_time_scaled(recorded, tuned_id, factor), static_cast<int>(reports.size())));
  }
  return reports;
}

Fleet surveyed(const std::vector<Report>& reports, const Rules& rules = {}, std::optional<int64_t> expected = {}) {
  FleetInput input{.reports = std::ssize(reports)};
  for (const Report& report : reports) {
    for (GpuDigest& digest : digest_report(report, "file")) input.digests.push_back(std::move(digest));
  }
  return survey_fleet(input, rules, expected);
}

std::vector<std::string> slow_hosts(const Fleet& fleet) {
  std::vector<std::string> hosts;
  for (const Outlier& outlier : fleet.outliers) hosts.push_back(outlier.origin->host.value());
  return hosts;
}

TEST(Fleet, NamesTheSlowGpusWorstFirstAndNotTheFastOne) {
  const Fleet fleet = surveyed(nodes_taking({1, 1.25, 1, 0.5, 1, 2, 1}));
  ASSERT_THAT(slow_hosts(fleet), ElementsAre("node5", "node1"));
  EXPECT_FALSE(fleet.passed);
  EXPECT_EQ(fleet.outliers[1].origin->uuid, "GPU-1");
  EXPECT_EQ(fleet.outliers[1].id, tuned_id);
  EXPECT_NEAR(fleet.outliers[1].change, -0.2, 1e-5);
}

TEST(Fleet, AnOutlierIsBeyondBothTheToleranceAndTheSpread) {
  EXPECT_TRUE(surveyed(nodes_taking({1, 1, 1, 1, 1.04})).passed);
  EXPECT_THAT(slow_hosts(surveyed(nodes_taking({1, 1, 1, 1, 1.04}), read_rules("tolerance 2%"))), ElementsAre("node4"));
  EXPECT_TRUE(surveyed(nodes_taking({0.9, 0.95, 1, 1.05, 1.15})).passed);

  std::vector<Report> reports = nodes_taking({1, 1, 1, 1});
  reports[1] = with_time_scaled(reports[1], pinned_id, 1.12);
  reports[2] = with_time_scaled(reports[2], pinned_id, 2);
  reports[3] = with_time_scaled(reports[3], enqueue_id, 3);
  EXPECT_THAT(slow_hosts(surveyed(reports)), ElementsAre("node3", "node2"));
}

TEST(Fleet, JudgesEachModelApartAndSaysWhenOneIsTooFew) {
  std::vector<Report> reports = nodes_taking({1, 1, 1, 3, 9});
  reports[3].devices[0].name = reports[4].devices[0].name = "Older";
  const Fleet fleet = surveyed(reports);
  EXPECT_TRUE(fleet.passed);
  ASSERT_EQ(fleet.groups.size(), 2U);
  EXPECT_TRUE(fleet.groups[0].judged);
  EXPECT_FALSE(fleet.groups[1].judged);
  EXPECT_THAT(fleet.groups[1].reason.value(), HasSubstr("too small"));
}

TEST(Fleet, ListsWhatFailedOrMeasuredLessThanTheOthers) {
  std::vector<Report> reports = nodes_taking({1, 1, 1, 1, 1, 1, 2});
  reports[0] = with_status(reports[0], tuned_id, Status::wrong_result);
  reports[1] = without_result(reports[1], pinned_id);
  reports.push_back({.environment = {.hostname = "node9"}, .error = ErrorInfo{"no_driver", "none"}});
  std::vector<std::string> failures;
  for (const FleetFailure& failure : surveyed(reports, read_rules("min matmul/tuned = 40")).failed) {
    failures.push_back(failure.origin->host.value() + " " + failure.code);
  }
  EXPECT_THAT(failures, ElementsAre("node0 wrong_result", "node9 no_driver", "node6 limit_missed", "node1 incomplete"));
}

TEST(Fleet, ARepeatedGpuCountsOnceWithItsNewestFigures) {
  std::vector<Report> reports = nodes_taking({1, 1, 1});
  EXPECT_TRUE(surveyed(reports, {}, 3).passed);
  reports.push_back(with_time_scaled(reports[0], tuned_id, 2));
  reports.back().environment.time = "2000-01-01T00:00:00Z";
  const Fleet fleet = surveyed(reports, {}, 4);
  EXPECT_THAT(fleet.outliers, IsEmpty());
  EXPECT_EQ(fleet.shortfall, 1);
  EXPECT_FALSE(fleet.passed);
  reports.back().environment.time = "2999-01-01T00:00:00Z";
  EXPECT_THAT(slow_hosts(surveyed(reports)), ElementsAre("node0"));
}

}  // namespace
}  // namespace cudaprobe::test
