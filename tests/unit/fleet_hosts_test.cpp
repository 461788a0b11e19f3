// What `fleet` says of hosts: the slow, the busy, the silent and the sick. The fleets are hand-made.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "app/catalog.hpp"
#include "base/host_list.hpp"
#include "judge/fleet.hpp"
#include "render/fleet_sections.hpp"
#include "render/formats/formats.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

// A report for each GPU, eight to a host. Their pinned copies lie up to a tenth apart.
std::vector<Report> ranks_of(int hosts) {
  Report recorded = recorded_bench();
  std::erase_if(recorded.results, [](const Result& one) { return one.id != pinned_id && one.id != tuned_id; });
  std::vector<Report> ranks;
  for (int rank = 0; rank < 8 * hosts; ++rank) {
    Report& report = ranks.emplace_back(on_node(with_time_scaled(recorded, pinned_id, 1 + 0.025 * (rank % 5)), rank));
    report.environment.hostname = fmt::format("node{:02}", 1 + rank / 8);
    report.environment.rank = rank;
    report.environment.time = fmt::format("2026-01-02T12:00:{:02}Z", rank % 60);
  }
  return ranks;
}

Fleet survey_of(const std::vector<Report>& reports, const std::string& hosts = "", const Rules& rules = {}) {
  FleetInput input{.reports = std::ssize(reports)};
  if (!hosts.empty()) input.expected_hosts = expand_host_list(hosts);
  for (const Report& report : reports) {
    for (GpuDigest& digest : digest_report(report, "file", probe_criteria(), gpu_headlines))
      input.digests.push_back(std::move(digest));
  }
  return survey_fleet(input, rules, std::nullopt);
}

std::string fleet_as(const char* format, const Fleet& fleet) {
  return format_named(format).render({Report{.fleet = fleet}}, {probe_views()});
}

TEST(HostList, ReadsAndWritesSlurmsNotation) {
  EXPECT_THAT(expand_host_list("node[08-10,3],login r[1-2]n[1-2]-ib"),
              ElementsAre("login", "node08", "node09", "node10", "node3", "r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"));
  const std::set<std::string> hosts{"a.b", "n01", "n02", "n03", "n07", "n9", "n10", "r1n1", "42"};
  EXPECT_EQ(format_host_list(hosts), "42,a.b,n9,n[01-03,07,10],r1n1");
  EXPECT_EQ(expand_host_list(format_host_list(hosts)), hosts);
  for (const char* bad : {"", ",", "n[1-", "n]", "n[]", "n[3-1]", "n[a]", "n[1-2-3]", "n[1-999999999]", "a;b",
                          "n[1-999][1-999]", "n[99999999999999999999]"}) {
    EXPECT_THAT(error_from([&] { expand_host_list(bad); }).message, HasSubstr("is not a host list")) << bad;
  }
}

TEST(FleetHosts, ListsAndColoursEveryGpuWhoseLinkIsAThirdSlower) {
  std::vector<Report> ranks = ranks_of(8);
  EXPECT_TRUE(survey_of(ranks).passed);
  ranks[2] = with_time_scaled(ranks[2], pinned_id, 55 / 37.7);
  for (size_t rank = 40; rank < 48; ++rank) ranks[rank] = with_time_scaled(ranks[rank], pinned_id, 1 / 0.68);
  const Fleet fleet = survey_of(ranks);
  EXPECT_EQ(fleet.outliers.size(), 9U);
  EXPECT_EQ(fleet.hosts_to_drain, "node[01,06]");
  const auto& members = fleet.groups.at(0).members;
  const FleetMember& slow = *std::ranges::find(members, 2, &FleetMember::rank);
  EXPECT_TRUE(slow.is_outlier);
  EXPECT_NEAR(slow.speed.value(), 37.7 / 55, 0.01);
}

TEST(FleetHosts, WeighsTheSameEvidenceAsTheGate) {
  std::vector<Report> ranks = ranks_of(2);
  for (Report& rank : ranks) rank = with_control(with_ceilings(rank), 9);
  ranks[0] = with_time_scaled(ranks[0], pinned_id, 1.5);
  ranks[1] = with_control(with_ceilings(with_time_scaled(ranks[1], pinned_id, 1.5)), 4.5);
  const Fleet busy = survey_of(ranks);
  EXPECT_EQ(fleet_summary(busy), "No failure: no outliers or failures, 2 figures not judged (host busy) (16 reports)");
  EXPECT_THAT(fleet_as("table", busy), HasSubstr("node01: 2 figures"));
  EXPECT_THAT(fleet_as("csv", busy), HasSubstr("\nhost_busy,"));
  EXPECT_EQ(survey_of(ranks, "", read_rules("strict")).outliers.size(), 2U);

  ranks[9] = with_ceilings(with_time_scaled(ranks[9], pinned_id, 1.5));
  ranks[10] = with_control(with_ceilings(with_time_scaled(ranks[10], pinned_id, 2)), 2);
  const Fleet slow = survey_of(ranks);
  ASSERT_EQ(slow.outliers.size(), 2U);
  EXPECT_THAT(slow.outliers[1].cause.value(), HasSubstr("ceiling fell"));
  EXPECT_EQ(slow.hosts_to_drain, "node02");
}

TEST(FleetHosts, NamesADeadHostAndMarksItOnTheMap) {
  std::vector<Report> ranks = ranks_of(2);
  ranks[0].environment.hostname = "Login.example.com";
  EXPECT_TRUE(survey_of(ranks, "node[01-02].cluster,login").passed);
  Fleet fleet = survey_of(ranks, "node[01-03]");
  EXPECT_FALSE(fleet.passed);
  EXPECT_THAT(fleet_as("table", fleet), HasSubstr("node03: no_report"));
  EXPECT_THAT(fleet_as("html", fleet), HasSubstr("<title>node03: no_report</title>"));

  fleet = survey_of(ranks_of(2));
  fleet.shortfall = 8;
  EXPECT_THAT(fleet_as("html", fleet), AllOf(HasSubstr("<title>8 missing: no_report"), HasSubstr("--expect-hosts")));
}

TEST(FleetHosts, ListsAReportOfAnEarlierJob) {
  std::vector<Report> ranks = ranks_of(2);
  for (size_t rank = 8; rank < 16; ++rank) ranks[rank].environment.time = "2026-01-02T11:30:00Z";
  const Fleet fleet = survey_of(ranks, "node[01-02]");
  ASSERT_EQ(fleet.failed.size(), 8U);
  EXPECT_EQ(fleet.failed[0].code, "stale_report");
  EXPECT_EQ(fleet.hosts_to_drain, "node02");
  EXPECT_TRUE(probe_views().survey({ranks.data(), &ranks[1], &ranks[8]}).passed) << "`report` overlays runs of any age";
  // One by one, over a day.
  for (size_t rank = 0; rank < 16; ++rank) ranks[rank].environment.time = fmt::format("2026-01-02T{:02}:00:00Z", rank);
  EXPECT_TRUE(survey_of(ranks).passed);
}

TEST(FleetHosts, GivesEachHostOneLineTheGravestFirst) {
  std::vector<Report> ranks = ranks_of(3);
  for (size_t rank = 0; rank < 8; ++rank) {
    ranks[rank] = {.environment = ranks[rank].environment, .error = ErrorInfo{"no_driver", "there is none"}};
    ranks.push_back(ranks[rank]);
  }
  ranks[8].findings = {{"low_clock", Severity::warning, "Locked.", std::nullopt, 0}};
  ranks[22].error = {"driver_error", "no context"};
  ranks[22].findings = {{"driver_error", Severity::error, "No context.", std::nullopt, 0}};
  ranks[23].findings = {{"ecc_uncorrected", Severity::error, "Two errors.", std::nullopt, 0}};
  EXPECT_THAT(fleet_as("table", survey_of(ranks)), AllOf(::testing::StartsWith(R"(Failures
  node03 rank 23 GPU 0: ecc_uncorrected: Two errors. (also driver_error)
  node01 (8 times): no_driver: there is none
  node02 rank 8 GPU 0: low_clock: Locked.
)"),
                                                         ::testing::EndsWith(R"(Hosts to drain:
  node[01-03]

Failed: failures on 3 hosts (32 reports)
)")));
}

}  // namespace
}  // namespace cudaprobe::test
