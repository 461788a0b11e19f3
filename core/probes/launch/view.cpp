#include "base/format.hpp"
#include "model/labels.hpp"
#include "probes/finding_codes.hpp"
#include "probes/launch/launch.hpp"
#include "probes/pattern_parts.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

std::optional<Finding> advise_on_graphs(const ResultGroup& group) {
  const Result* const streamed = group.measured("back-to-back");
  const Result* const node = group.measured("graph-node");
  if (streamed == nullptr || node == nullptr) return std::nullopt;
  return Finding{finding_code::graph_gain, Severity::info,
                 fmt::format("In a chain of short kernels, each costs {} as a launch and {} as a graph node.",
                             format_value(*streamed), format_value(*node))};
}

Advice advise_on_launch_pattern(const ResultGroup& group) {
  const std::string& name = group.results.front()->name;
  const auto phrase = [](const std::string& before, const std::string& after) {
    return [=](const std::string& value) { return before + value + after; };
  };
  if (name == "api") {
    return compare_rows(group, phrase("through the ", ""), "The API matters only to long chains of tiny kernels",
                        "Use either API");
  }
  if (name == "arguments") {
    return compare_rows(group, phrase("with ", " bytes"), "Pass large, unchanging arguments by pointer",
                        "Argument size hardly matters");
  }
  if (name == "grid") {
    return compare_rows(group, phrase("for a grid of ", ""), "Even empty blocks take time, so give each enough work",
                        "Grid size hardly matters");
  }
  if (name == "kind") {
    return compare_rows(group, phrase("", ""), "The kind of launch shows in short kernels",
                        "Use the kind of launch that the kernel needs");
  }
  if (name == "wait") {
    return compare_rows(group, phrase("on the ", ""), "The way to wait shows when every kernel is waited for",
                        "Wait in whichever way suits");
  }
  return compare_rows(group, phrase("with ", " threads"), "Smaller blocks pass a barrier sooner",
                      "Block size hardly changes a barrier");
}

Section launch_section(const ResultGroup& group) {
  return explained_section("Launch cost, per kernel", group,
                           {{"enqueue", "host time in the launch call"},
                            {"round-trip", "launch, then wait for the stream"},
                            {"back-to-back", "a chain of launches with one wait"},
                            {"graph-node", "the same chain as a CUDA graph"}});
}

std::string launch_pattern_title(const std::string& name) {
  static const std::map<std::string, std::string> titles{
      {"api", "Host time in a launch, by API"},          {"arguments", "Back-to-back launches, by argument size"},
      {"grid", "Back-to-back launches, by grid size"},   {"kind", "Back-to-back launches, by kind"},
      {"wait", "Launch and wait, by what is waited on"}, {"syncthreads", "One __syncthreads() in a lone block"}};
  return titles.contains(name) ? titles.at(name) : name;
}

std::vector<Topic> launch_tables(const Report& /*report*/, const ResultGroup& group, bool all) {
  const auto [rows, patterns] = split_patterns(group, is_launch_pattern);
  std::vector<Topic> topics;
  if (!rows.results.empty()) topics.push_back(topic_with_detail(rows, {launch_section(rows)}, all));
  for (const ResultGroup& pattern : patterns) {
    topics.push_back({pattern, {pattern_section(launch_pattern_title(pattern.results.front()->name), pattern)}});
  }
  return topics;
}

std::vector<Headline> launch_headlines(const Report& /*report*/, const ResultGroup& group) {
  return {{"Launch and wait", group.measured("round-trip"), "", "launch"},
          {"Launch in a graph", group.measured("graph-node")}};
}

void launch_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results) {
    const std::string title = is_launch_pattern(*result) ? launch_pattern_title(result->name) : "Launch cost";
    add_titled_bar(charts, title, result_label(*result), run, *result);
  }
}

}  // namespace

std::vector<Finding> advise_on_launches(const Report& /*report*/, const ResultGroup& group) {
  std::vector<Finding> findings;
  add_about(group, advise_on_graphs(group), findings);
  add_pattern_advice(split_patterns(group, is_launch_pattern).patterns, advise_on_launch_pattern, findings);
  return findings;
}

ProbeView launch_view() {
  return {.tables = launch_tables, .headlines = launch_headlines, .plots = launch_plots, .roofline = nothing};
}

}  // namespace cudaprobe
