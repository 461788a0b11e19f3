#include "probes/launch/view.hpp"

#include "probes/launch/params.hpp"
#include "probes/pattern_parts.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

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
    if (is_launch_pattern(*result)) {
      add_titled_bar(charts, launch_pattern_title(result->name), parameters_label(*result), run, *result);
    } else {
      add_titled_bar(charts, "Launch cost", short_id(*result), run, *result);
    }
  }
}

}  // namespace

ProbeView launch_view() {
  return {.tables = launch_tables, .headlines = launch_headlines, .plots = launch_plots, .roofline = nothing};
}

}  // namespace cudaprobe
