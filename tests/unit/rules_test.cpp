#include "judge/rules.hpp"

#include "support/edits.hpp"
#include "support/expectations.hpp"

namespace cudaprobe::test {
namespace {

TEST(IdPattern, MatchesWholePartsOrWildcards) {
  for (const char* text : {pinned_id, "memcpy", "memcpy/", "memcpy/h2d", "*", "*pinned", "mem*/h2d/*/memory=pinned",
                           "memcpy/h2d/bytes=256MiB", "memcpy/*/bytes=256 mib/memory=pinned"}) {
    EXPECT_TRUE(IdPattern(text).matches(pinned_id)) << text;
    EXPECT_TRUE(IdPattern(text).suits_probe("memcpy")) << text;
  }
  for (const char* text : {"mem", "h2d", "memcpy/d2h", "memcpy/h2d/bytes=2684", "*pin", "*pinned*pinned"}) {
    EXPECT_FALSE(IdPattern(text).matches(pinned_id)) << text;
  }
  EXPECT_FALSE(IdPattern("memcpy/*").suits_probe("memory"));
  EXPECT_TRUE(IdPattern("sweep/*/block=256").matches("sweep/triad/block=256x1x1/size=8"));
}

TEST(Rules, TheLastMatchWinsAndFlagsComeAfterTheFile) {
  Rules rules = read_rules("tolerance launch = 20%\ntolerance 7.5%\ntolerance launch/enqueue = 30%\nmin memcpy = 3");
  EXPECT_EQ(rules.tolerance_for(tuned_id), 0.075);
  EXPECT_EQ(rules.tolerance_for("launch/round-trip"), 0.2);
  EXPECT_EQ(rules.tolerance_for(enqueue_id), 0.3);
  Rules flags;
  flags.add_tolerances("1%,launch/*=2%");
  flags.add_limit(Bound::min, std::string(pinned_id) + "=40GB/s");
  rules.override_with(flags);
  EXPECT_EQ(rules.tolerance_for(tuned_id), 0.01);
  EXPECT_EQ(rules.tolerance_for(enqueue_id), 0.02);
  EXPECT_EQ(rules.limit_for(pinned_id, Bound::min), 40);
  EXPECT_EQ(rules.limit_for(pageable_id, Bound::min), 3);
  EXPECT_EQ(rules.limit_for(pageable_id, Bound::max), std::nullopt);
}

TEST(Rules, ReadAsPeopleTypeThem) {
  for (const char* text : {"tolerance launch/*=20%", "# why\r\n\r\n  Tolerance:\t\"launch/*\" = 20 %  # because\r\n",
                           "--tolerance 'launch/*=20%'", "tolerance \u201claunch/*\u201d\u00a0=\u00a020%"}) {
    EXPECT_EQ(read_rules(text).tolerance_for(enqueue_id), 0.2) << text;
  }
}

TEST(Rules, NameTheLineThatIsWrong) {
  for (const auto& [text, cause] : {std::pair{"strict\ntolerance 5", "line 2: '5' is not a percentage"},
                                    {"tolerance -5%", "not a percentage"},
                                    {"tolerance 2,5%", "not a percentage"},
                                    {"min memcpy = 1,000", "not a pattern and a number"},
                                    {"min 40", "not a pattern and a number"},
                                    {"floor memcpy = 40", "is not a rule"},
                                    {"# nothing\n", "no rules"}}) {
    EXPECT_THAT(error_from([text = text] { read_rules(text); }).message, HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace cudaprobe::test
