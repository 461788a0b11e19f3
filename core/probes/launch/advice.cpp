#include "probes/launch/advice.hpp"

#include "model/format.hpp"
#include "probes/launch/params.hpp"
#include "probes/pattern_parts.hpp"

namespace cudaprobe {
namespace {

std::optional<Finding> advise_on_graphs(const ResultGroup& group) {
  const Result* const streamed = group.measured("back-to-back");
  const Result* const node = group.measured("graph-node");
  if (streamed == nullptr || node == nullptr) return std::nullopt;
  return Finding{"graph_gain", Severity::info,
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

}  // namespace

std::vector<Finding> advise_on_launches(const Report& /*report*/, const ResultGroup& group) {
  std::vector<Finding> findings;
  add_about(group, advise_on_graphs(group), findings);
  add_pattern_advice(split_patterns(group, is_launch_pattern).patterns, advise_on_launch_pattern, findings);
  return findings;
}

}  // namespace cudaprobe
