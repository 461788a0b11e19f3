#include <algorithm>

#include "app/catalog.hpp"
#include "io/report_file.hpp"
#include "judge/fleet.hpp"
#include "judge/gate.hpp"
#include "render/fleet_sections.hpp"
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
    for (GpuDigest& digest : digest_report(report, "file", probe_criteria()))
      input.digests.push_back(std::move(digest));
  }
  return survey_fleet(input, rules, expected);
}

std::vector<std::string> slow_hosts(const Fleet& fleet) {
  std::vector<std::string> hosts;
  hosts.reserve(fleet.outliers.size());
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

TEST(Fleet, ListsARankThatFailedItsOwnGate) {
  std::vector<Report> reports = nodes_taking({1, 1, 1});
  reports[0].comparison =
      compare_saved_run({.rules = read_rules("min matmul/tuned = 1")}, reports[0], probe_criteria());
  reports[1].comparison =
      compare_saved_run({.rules = read_rules("min matmul/tuned = 900")}, reports[1], probe_criteria());
  const Fleet fleet = surveyed(reports);
  EXPECT_FALSE(fleet.passed);
  ASSERT_EQ(fleet.failed.size(), 1U);
  EXPECT_EQ(fleet.failed[0].code, "gate_failed");
  EXPECT_EQ(fleet.failed[0].origin->host, "node1");
  EXPECT_THAT(fleet.failed[0].message, AllOf(HasSubstr(tuned_id), HasSubstr("900")));
}

TEST(Fleet, SeveralSlowGpusDoNotHideEachOther) {
  EXPECT_THAT(slow_hosts(surveyed(nodes_taking({1, 1.18, 3.3}))), ElementsAre("node2"));
  EXPECT_EQ(slow_hosts(surveyed(nodes_taking({1, 1, 1, 1, 2, 2, 2, 20}))).size(), 4U);
}

TEST(Fleet, AFaultIsListedHoweverManyShareIt) {
  const auto codes_when = [](const std::function<void(Report&)>& edit, const Rules& rules = {}) {
    std::vector<Report> reports = nodes_taking({1, 1, 1});
    std::for_each(reports.begin() + 1, reports.end(), edit);
    std::string codes;
    for (const FleetFailure& failure : surveyed(reports, rules).failed) codes += failure.code + " ";
    return codes;
  };
  const auto mark = [](const std::string& prefix, Status status) {
    return [=](Report& report) {
      for (Result& result : report.results) {
        if (result.id.starts_with(prefix)) set_failure(result, status, "a reason");
      }
    };
  };
  EXPECT_EQ(codes_when(mark("sweep", Status::wrong_result)), "wrong_result wrong_result ");
  EXPECT_EQ(codes_when(mark("", Status::skipped)), "nothing_measured nothing_measured ");
  EXPECT_EQ(codes_when(mark(tuned_id, Status::skipped), read_rules("min matmul/tuned = 1")),
            "limit_missed limit_missed ");
  EXPECT_EQ(codes_when([](Report& report) {
              report.findings = {{"pcie_link_narrow", Severity::warning}, {"gpu_shared", Severity::warning}};
            }),
            "pcie_link_narrow pcie_link_narrow ");
}

TEST(Fleet, ListsEveryWarningAboutTheMachine) {
  for (const char* code : {"power_limit_lowered", "temperature_high", "slow_transfer", "below_expected", "xid"}) {
    std::vector<Report> reports = nodes_taking({1, 1, 1});
    reports[1].findings = {{code, Severity::warning}};
    reports[2].findings = {{code, Severity::info}};
    const Fleet fleet = surveyed(reports);
    ASSERT_EQ(fleet.failed.size(), 1U) << code;
    EXPECT_EQ(fleet.failed[0].code, code);
  }
}

// Copies of a run that has telemetry and tensor rates, a node for each factor by which this result takes longer.
std::vector<Report> newer_nodes_taking(const std::string& id, const std::vector<double>& factors) {
  const Report recorded = load_reports(source_path("examples/h100.json")).front();
  std::vector<Report> reports;
  reports.reserve(factors.size());
  for (const double factor : factors)
    reports.push_back(on_node(with_time_scaled(recorded, id, factor), static_cast<int>(reports.size())));
  return reports;
}

TEST(Fleet, ATightGroupTightensTheToleranceOfWhatOnlyTheGpuDecides) {
  const std::string bf16_id = "matmul/tuned/dtype=bf16/k=4096/m=4096/n=4096";
  EXPECT_THAT(slow_hosts(surveyed(newer_nodes_taking(bf16_id, {0.995, 1, 1.005, 1, 1.002, 1 / 0.9}))),
              ElementsAre("node5"));
  EXPECT_TRUE(surveyed(newer_nodes_taking(bf16_id, {1, 1, 1, 1, 1, 1.04})).passed);
  EXPECT_TRUE(surveyed(newer_nodes_taking(bf16_id, {0.97, 0.985, 1, 1.015, 1.03, 1 / 0.9})).passed);
  EXPECT_TRUE(surveyed(newer_nodes_taking(pinned_id, {1, 1, 1, 1, 1, 1 / 0.9})).passed);
}

TEST(Fleet, ListsALinkOnlyIfItIsNarrowerThanItsPeers) {
  std::vector<Report> reports = newer_nodes_taking(tuned_id, {1, 1, 1});
  const auto narrow = [](Report& report) {
    report.findings.push_back({"pcie_link_narrow", Severity::info});
    for (Result& result : report.results) {
      if (result.telemetry) result.telemetry->pcie_width = 8;
    }
  };
  narrow(reports[1]);
  const Fleet fleet = surveyed(reports);
  ASSERT_EQ(fleet.failed.size(), 1U);
  EXPECT_EQ(fleet.failed[0].origin->host, "node1");
  EXPECT_THAT(fleet.failed[0].message, HasSubstr("x8, and its peers' at x16"));
  std::for_each(reports.begin(), reports.end(), narrow);
  EXPECT_TRUE(surveyed(reports).passed);
}

TEST(Fleet, NamesTheHostThatIsShortAndNotesAnotherDriver) {
  std::vector<Report> reports = nodes_taking(std::vector(23, 1.0));
  for (size_t i = 0; i < reports.size(); ++i) reports[i].environment.hostname = "node0" + std::to_string(2 + i / 8);
  reports[0].environment.driver_version = "570.1";
  const Fleet fleet = surveyed(reports, {}, 24);
  EXPECT_THAT(fleet_summary(fleet), HasSubstr("1 of the 24 expected did not report: node04 has 7, the others 8"));
  EXPECT_THAT(fleet.notes, Contains(HasSubstr("node02 has driver 570.1")));
  EXPECT_TRUE(surveyed(reports).passed);
}

TEST(Fleet, TakesHealthAndSpeedFromTwoReportsOfEachGpu) {
  std::vector<Report> reports = nodes_taking({1, 1, 1});
  EXPECT_THAT(surveyed(reports).notes,
              ElementsAre(HasSubstr("ECC counters and Xid errors were not checked on 3 GPUs")));
  Report checkup = load_reports(source_path("tests/data/doctor/h100-busy-host.json")).front();
  checkup.results.clear();
  checkup.findings.clear();
  for (int node = 0; node < 3; ++node) reports.push_back(on_node(checkup, node));
  reports[3].checkup->software.kernel_log = KernelLog{};
  reports[4].checkup->software.kernel_log = KernelLog{.problem = "denied"};
  EXPECT_THAT(surveyed(reports).notes, ElementsAre(HasSubstr("Xid errors were not checked on 2 GPUs")));
  reports[4].checkup->software.kernel_log = reports[5].checkup->software.kernel_log = KernelLog{};
  const Fleet fleet = surveyed(reports, {}, 3);
  EXPECT_TRUE(fleet.passed);
  EXPECT_THAT(fleet.notes, IsEmpty());
  EXPECT_EQ(fleet.repeats, 0);
  reports.back().findings.push_back({.code = "ecc_uncorrected", .severity = Severity::error, .device = 0});
  EXPECT_EQ(surveyed(reports).failed.at(0).origin->host, "node2");
}

TEST(Fleet, ListsANodeWithoutFiguresThoughItIsNoMinority) {
  std::vector<Report> reports = nodes_taking({1, 1});
  reports[1].results.clear();
  const Fleet fleet = surveyed(reports, {}, 2);
  ASSERT_EQ(fleet.failed.size(), 1U);
  EXPECT_EQ(fleet.failed[0].origin->host, "node1");
  EXPECT_EQ(fleet.failed[0].code, "incomplete");
  reports[0].results.clear();
  EXPECT_EQ(fleet_summary(surveyed(reports, {}, 2)), "No failure: no speed was measured (2 reports)");
}

TEST(Fleet, AnErrorOnOneGpuOfAReportIsNotBlamedOnTheOthers) {
  Report report = recorded_bench();
  report.devices.push_back({.index = 1, .uuid = "GPU-1"});
  report.error = {"device_busy", "no context"};
  report.findings.push_back({.code = "device_busy", .severity = Severity::error, .device = 1});
  const Fleet fleet = surveyed({report});
  ASSERT_EQ(fleet.failed.size(), 1U);
  EXPECT_EQ(fleet.failed[0].origin->device, 1);
}

TEST(Fleet, OneGpuUnderSeveralHostNamesCountsOnce) {
  std::vector<Report> reports = nodes_taking({1, 1});
  reports[1].devices[0].uuid = reports[0].devices[0].uuid;
  EXPECT_EQ(surveyed(reports, {}, 2).shortfall, 1);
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
