// The HTML page as headless Chromium lays it out.
#include "base/text.hpp"
#include "support/edits.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

// What inspect_page.html finds in each view of the page that these reports make.
Json inspect_page(const std::string& browser, const std::vector<Report>& reports, const char* verb = "report") {
  const Scratch scratch;
  Words command{verb, "-o", scratch.path("page.html")};
  for (const Report& report : reports)
    command.push_back(save_report(scratch, std::to_string(command.size()) + ".json", report));
  run_cudaprobe(command);
  const std::string inspector = scratch.write("inspect.html", contents_of(source_path("tests/cli/inspect_page.html")));
  // The sandbox cannot start as root or in most containers. No name resolves, so the page is offline.
  const Finished run =
      Running({browser, "--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files",
               "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
               "--user-data-dir=" + scratch.path("profile"), "--dump-dom", "file://" + inspector})
          .finish();
  EXPECT_EQ(run.status, 0) << run.err;
  return Json::parse(split(split(run.out, "<output>").at(1), "</output>").at(0));
}

void expect_readable(const Json& views, int plots) {
  EXPECT_GT(views.at("light").at("background"), 0.8);
  EXPECT_LT(views.at("dark").at("background"), 0.05);
  for (const char* name : {"light", "dark", "narrow"}) {
    SCOPED_TRACE(name);
    const Json& view = views.at(name);
    EXPECT_EQ(view.at("plots"), plots);
    EXPECT_EQ(view.at("foreign"), 0);
    EXPECT_EQ(view.at("overflow"), 0);
    EXPECT_EQ(view.at("clipped").dump(), "[]");
    EXPECT_EQ(view.at("overprinted").dump(), "[]");
    EXPECT_GE(view.at("smallest_text"), 9);
    // WCAG's level AA.
    EXPECT_GE(view.at("text_contrast"), 4.5);
    EXPECT_GE(view.at("mark_contrast"), 3);
  }
}

#define BROWSER_OR_SKIP(variable) TOOL_OR_SKIP(variable, "chromium-headless-shell", "chromium", "google-chrome")

TEST(Browser, ShowsARunReadablyInLightDarkAndNarrowViews) {
  BROWSER_OR_SKIP(browser);
  const Json views = inspect_page(browser, {recorded_bench()});
  expect_readable(views, 6);
  EXPECT_EQ(views.at("light").at("order").dump(), R"(["headlines","findings","plots"])");
}

TEST(Browser, OverlaysAFewRuns) {
  BROWSER_OR_SKIP(browser);
  expect_readable(inspect_page(browser, std::vector(4, recorded_bench())), 12);
}

TEST(Browser, ShowsANodeInEveryColourAFleetAndAHistory) {
  BROWSER_OR_SKIP(browser);
  expect_readable(inspect_page(browser, {hand_made_node(8, 5)}), 32);
  expect_readable(inspect_page(browser, {hand_made_node(8), hand_made_node(8, 5, 1)}, "fleet"), 22);
  expect_readable(inspect_page(browser, hand_made_history({1, 1, 1, 1.2, 1.2})), 31);
}

TEST(Browser, KeepsTheLongLabelsOfAHistoryApart) {
  BROWSER_OR_SKIP(browser);
  std::vector<Report> runs = hand_made_history({1, 1, 1, 1.2, 1.2});
  runs.front().environment.label = "MERGE-QUEUE-MAIN-" + std::string(40, 'd');
  runs.back().environment.label = "MERGE-QUEUE-MAIN-" + std::string(40, '0');
  expect_readable(inspect_page(browser, runs), 31);
}

TEST(Browser, ShowsHostileNamesAsText) {
  BROWSER_OR_SKIP(browser);
  const Json views = inspect_page(browser, {with_hostile_names(recorded_bench())});
  EXPECT_EQ(views.at("narrow").at("foreign"), 0);
  EXPECT_EQ(views.at("narrow").at("overflow"), 0);
  EXPECT_EQ(views.at("narrow").at("heading"), replace_all(printable(hostile_name), "\xef\xbf\xbf", "\ufffd"));
}

}  // namespace
}  // namespace cudaprobe::test
