// From instructions to source lines, on a cubin that is compiled here and counts that are made by hand.
#include "counters/source_lines.hpp"

#include <gmock/gmock.h>

#include "counters/slow_lines.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

TEST(SourceLines, FollowInlinedCallsIntoTheUsersHeadersAndNoticeEdits) {
  TOOL_OR_SKIP(nvcc, "nvcc");
  const Scratch scratch;
  const std::string header =
      scratch.write("get.cuh", "__device__ inline float get(const float* p) {\n\treturn __ldg(p);\n}\n");
  const std::string source = scratch.write("k.cu", R"(#include "get.cuh"
extern "C" __global__ void k(const float* in, float* out) {
  const float x = get(in + threadIdx.x);
  atomicAdd(out, x);
})");
  ASSERT_EQ(
      Running({nvcc, "-cubin", "-arch=sm_90", "-lineinfo", source, "-o", scratch.path("k.cubin")}).finish().status, 0);
  const std::string cubin = contents_of(scratch.path("k.cubin"));
  std::vector<CountedInstruction> instructions{{"a function of the driver's", 0, {.warp_instructions = 1000}}};
  for (int64_t offset = 0; offset < 512; offset += 16) instructions.push_back({"k", offset, {.warp_instructions = 1}});

  const SourceProfile profile = profile_source(cubin, "k", instructions, false);
  EXPECT_EQ(profile.kernel, (FileLine{source, 2}));
  EXPECT_EQ(profile.total.warp_instructions, 1032);
  Words places;
  for (const CountedLine& line : profile.lines)
    places.push_back(short_place(line.place) + (line.inlined_at ? " at " + short_place(*line.inlined_at) : ""));
  // __ldg and atomicAdd are inlined too, from the toolkit's headers.
  EXPECT_THAT(places, ::testing::ElementsAre("get.cuh:2 at k.cu:3", "k.cu:2", "k.cu:3", "k.cu:4", "k.cu:5"));
  EXPECT_EQ(profile.sources.at(0).state, SourceState::same);
  EXPECT_EQ(profile.sources.at(0).lines.at(1).text, "    return __ldg(p);");

  const auto excerpt = [&](size_t file, bool is_just_compiled) {
    return profile_source(cubin, "k", instructions, is_just_compiled).sources.at(file);
  };
  std::filesystem::last_write_time(header, std::filesystem::last_write_time(header) + std::chrono::hours(1));
  EXPECT_EQ(excerpt(0, false).state, SourceState::saved_later);
  scratch.write("get.cuh", "// A new first line.\n" + contents_of(header));
  EXPECT_EQ(excerpt(0, false).state, SourceState::changed);
  EXPECT_TRUE(excerpt(0, false).lines.empty());
  EXPECT_EQ(excerpt(0, true).state, SourceState::same);
  std::filesystem::remove(source);
  EXPECT_EQ(excerpt(1, false).state, SourceState::unreadable);
}

TEST(SourceLines, ACoalescedCallDoesNotDiluteTheFigureOfAStridedOne) {
  const auto load = [](int64_t call, double sectors) {
    return CountedLine{
        {"/a/get.cuh", 2}, FileLine{"/a/k.cu", call}, {.global_sectors = sectors, .ideal_global_sectors = 4}};
  };
  const auto said = [](const std::vector<CountedLine>& lines) {
    SourceProfile source{.lines = lines};
    for (const CountedLine& line : lines) add_counts(source.total, line.counts);
    Finding finding;
    name_slow_line(finding, source, LineCost::excess_sectors);
    return finding.message;
  };
  EXPECT_THAT(said({load(7, 4), load(8, 32)}),
              ::testing::StartsWith("get.cuh:2, inlined at k.cu:8, touches 8.0 times"));
  EXPECT_THAT(said({load(7, 16), load(8, 32)}), ::testing::StartsWith("get.cuh:2 touches 6.0 times"));
  EXPECT_EQ(said({load(7, 4)}), "");
}

}  // namespace
}  // namespace cudaprobe::test
