// Drifts and steps, in hand-made series.
#include <algorithm>
#include <cmath>
#include <random>

#include "app/catalog.hpp"
#include "judge/trend.hpp"
#include "render/formats/formats.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

std::vector<double> series_of(size_t runs, const std::function<double(double)>& value_at) {
  std::vector<double> values(runs);
  for (size_t run = 0; run < runs; ++run) values[run] = value_at(static_cast<double>(run));
  return values;
}

std::string decline_in(const std::vector<double>& values, Better better = Better::higher, double tolerance = 0.05) {
  const auto decline = find_decline(values, better, tolerance);
  return !decline ? "none" : (decline->is_step ? "step " : "drift ") + std::to_string(decline->began);
}

TEST(Trend, NamesTheShapeAndTheFirstRunThatHasIt) {
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return std::pow(0.99, run); })), "drift 1");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return std::pow(0.99, std::max(0.0, run - 14)); })), "drift 15");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 12 ? 100 : 90; })), "step 12");
  EXPECT_EQ(decline_in({10, 10, 10, 12, 12}, Better::lower), "step 3");
}

TEST(Trend, AGainALoneBadRunOrARecoveryIsNoDecline) {
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return std::pow(1.01, run); })), "none");
  for (const double bad : {0, 15, 29})
    EXPECT_EQ(decline_in(series_of(30, [&](double run) { return run == bad ? 50 : 100; })), "none");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run == 0 ? 150 : 100; })), "none");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 10 || run > 26 ? 100 : 80; })), "none");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 12 ? 100 : 96; })), "none");
}

TEST(Trend, AnEarlierGainOrDipHidesNoLaterDecline) {
  EXPECT_EQ(decline_in(series_of(50, [](double run) { return run < 20 ? 60 : 90 * std::pow(0.99, run - 20); })),
            "drift 21");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 15 ? 60 : run < 25 ? 90 : 72; })), "step 25");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run >= 26               ? 85
                                                             : run >= 10 && run < 15 ? 60
                                                                                     : 100; })),
            "step 26");
}

TEST(Trend, WhatFollowsADeclineDoesNotMoveItsStart) {
  EXPECT_EQ(decline_in(series_of(60, [](double run) { return std::pow(0.99, std::min(run, 29.0)); })), "drift 1");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 10 ? 100 : run < 25 ? 70 : 50; })), "step 10");
  for (const double last : {0.3, 1.0}) {
    const auto values = series_of(30, [&](double run) { return run < 29 ? std::pow(0.99, run) : last; });
    EXPECT_EQ(decline_in(values), "drift 1");
    EXPECT_NEAR(find_decline(values, Better::higher, 0.05).value().after, 0.76, 0.01);
  }
}

TEST(Trend, OnlyManyRunsNarrowAWideTolerance) {
  EXPECT_EQ(decline_in({10, 10, 10, 12, 12}, Better::lower, 0.25), "none");
  EXPECT_EQ(decline_in(series_of(30, [](double run) { return run < 20 ? 10 : 12; }), Better::lower, 0.25), "step 20");
}

TEST(Trend, ScatterIsNoDeclineAndHidesNoLargeOne) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  std::normal_distribution<double> scatter(1, 0.04);
  int false_alarms = 0;
  int found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    false_alarms += decline_in(series_of(30, [&](double) { return scatter(random); })) == "none" ? 0 : 1;
    found +=
        decline_in(series_of(30, [&](double run) { return scatter(random) * (run < 15 ? 1 : 0.7); })) == "none" ? 0 : 1;
  }
  EXPECT_EQ(false_alarms, 0);
  EXPECT_GE(found, 198);
}

TEST(Trend, AFewSteadyRunsSeldomWarn) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  constexpr int trials = 2000;
  for (const size_t runs : {5, 7, 10, 16, 30}) {
    for (const double deviation : {0.04, 0.1}) {
      std::normal_distribution<double> scatter(1, deviation);
      int false_alarms = 0;
      for (int trial = 0; trial < trials; ++trial)
        false_alarms += decline_in(series_of(runs, [&](double) { return scatter(random); })) == "none" ? 0 : 1;
      EXPECT_LE(false_alarms, trials / 200) << runs << " runs that scatter by " << deviation;
    }
  }
  EXPECT_EQ(decline_in({100, 100.5, 99.6, 90.2, 89.7}), "step 3");
}

// Thirty runs, taken in turn by this many GPUs.
std::vector<Report> pooled_runs(int gpus, const std::function<double(double)>& factor_at) {
  std::vector<Report> runs = hand_made_history(series_of(30, factor_at));
  for (size_t run = 0; run < runs.size(); ++run) runs[run] = on_node(runs[run], static_cast<int>(run) % gpus);
  return runs;
}

TEST(History, APoolOfRunnersHasOneWithItsStepFirst) {
  for (const int gpus : {3, 30}) {
    const std::vector<Report> runs = pooled_runs(gpus, [](double run) { return run < 18 ? 1 : 1 / 0.87; });
    ASSERT_EQ(probe_views().histories(runs).size(), 1U);
    const std::string text = format_named("table").render(runs, {probe_views()});
    EXPECT_THAT(text, AllOf(::testing::StartsWith("Worse since c18"), HasSubstr("History of NVIDIA H100 80GB HBM3\n"),
                            HasSubstr("A step began at c18 (run 19 of 30)")));
    EXPECT_LT(std::ranges::count(text, '\n'), 100);
  }
}

TEST(History, APoolIsNeitherAFleetNorAWayToHideOneRunner) {
  std::vector<Report> runs = pooled_runs(5, [](double run) { return run >= 15 && std::fmod(run, 5) == 0 ? 1.2 : 1; });
  const std::vector<RunHistory> histories = probe_views().histories(runs);
  ASSERT_EQ(histories.size(), 2U);
  EXPECT_THAT(histories[0].findings.at(0).message, HasSubstr("A step began at c15"));
  EXPECT_THAT(histories[1].findings, IsEmpty());

  runs = pooled_runs(30, [](double /*run*/) { return 1; });
  for (size_t run = 27; run < 30; ++run) runs[run] = with_time_scaled(runs[run], pinned_id, 1 / 0.87);
  EXPECT_THAT(probe_views().histories(runs).at(0).findings, IsEmpty()) << "three healthy hosts of the slower kind";
  for (Report& run : runs) run.environment.time = "2026-01-01T00:00:00Z";
  EXPECT_THAT(probe_views().histories(runs), IsEmpty());
}

TEST(History, GoesByTimeAndSaysWhatChangedAtAStep) {
  std::vector<Report> runs = hand_made_history({1, 1, 1, 1.1, 1.1, 1.1});
  for (size_t run = 3; run < runs.size(); ++run) runs[run].environment.driver_version = "600.1";
  std::ranges::reverse(runs);
  const std::vector<RunHistory> histories = probe_views().histories(runs);
  ASSERT_EQ(histories.at(0).findings.size(), 1U);
  EXPECT_THAT(histories[0].findings[0].message,
              AllOf(HasSubstr("A step began at c3 (run 4 of 6)"), HasSubstr("to 600.1")));
  EXPECT_THAT(format_named("html").render(runs, {probe_views()}), HasSubstr("step from c3"));
}

TEST(History, HidesNeitherItsLastRunNorOneOfAnotherKind) {
  std::vector<Report> runs = hand_made_history({1, 1, 1, 1, 1, 1, 1});
  runs[6] = with_status(runs[6], tuned_id, Status::wrong_result);
  std::erase_if(runs[2].results, [](const Result& result) { return result.id != tuned_id; });
  runs[2].results.at(0).id += "/other=1";
  EXPECT_THAT(format_named("table").render(runs, {probe_views()}),
              AllOf(HasSubstr("6 runs of"), HasSubstr("c2, "), HasSubstr("the test says so"), Not(HasSubstr("c3, "))));
}

TEST(History, DoesNotMixGpusOrHideARunThatFailed) {
  std::vector<Report> runs = hand_made_history({1, 1, 1, 1, 1, 1, 2, 2});
  for (size_t run = 6; run < runs.size(); ++run) runs[run] = on_node(runs[run], 1);
  runs[5] = with_status(runs[5], tuned_id, Status::wrong_result);
  EXPECT_THAT(format_named("table").render(runs, {probe_views()}),
              AllOf(HasSubstr("6 runs of"), HasSubstr("No figure has a lasting decline"),
                    HasSubstr("1 run had failed cases"), HasSubstr("c7, node1")));
}

}  // namespace
}  // namespace cudaprobe::test
