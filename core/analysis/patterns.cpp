#include "analysis/patterns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/advice_parts.hpp"
#include "analysis/ranking.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

// One of two conclusions, and then each row's figure. The first row is the plain way.
Advice compare_rows(const ResultGroup& group, const std::function<std::string(const std::string&)>& describe,
                    const char* if_different, const char* if_alike) {
  const Result& plain = *group.results.front();
  if (!is_measured(plain) || plain.params.empty()) return std::nullopt;
  const auto figure = [&](const Result& row) {
    return fmt::format("{} {}", format_value(row),
                       describe(row.params.empty() ? "" : format_param(row.params.rbegin()->second)));
  };
  // Where the rows grow in size, only a rise in cost is a reason to stay small.
  const bool grows = std::holds_alternative<int64_t>(plain.params.rbegin()->second);
  std::vector<std::string> others;
  bool different = false;
  for (const Result* row : group.results) {
    if (row == &plain || !is_measured(*row)) continue;
    others.push_back(figure(*row));
    different = different || (differs(plain, *row) && (*row->value > *plain.value || !grows));
  }
  if (others.empty()) return std::nullopt;
  return fmt::format("{}: {}, against {}.", different ? if_different : if_alike, figure(plain), join_words(others));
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

Advice advise_on_small_copies(const ResultGroup& group) {
  const Result* const separate = row_with(group, {{"way", "separate"}});
  const Result* const packed = row_with(group, {{"way", "packed"}});
  if (separate == nullptr || packed == nullptr) return std::nullopt;
  const Result* const batched = row_with(group, {{"way", "batched"}});
  return fmt::format(
      "Keep small pieces side by side: one copy of them all gives {} the rate of a call for each{}.",
      times(*packed->value / *separate->value),
      batched == nullptr ? "" : ", and cudaMemcpyBatchAsync " + times(*batched->value / *separate->value));
}

ResultGroup rows_to_device(ResultGroup group) {
  std::erase_if(group.results,
                [](const Result* row) { return find_param<std::string>(row->params, "direction") != "h2d"; });
  return group;
}

Advice advise_on_pitch(const ResultGroup& group) {
  const auto ranked = fastest_first(group.results);
  if (ranked.size() < 2) return std::nullopt;
  const auto row_bytes = [](const Result* row) {
    return to_dim3(find_param<Shape>(row->params, "extents").value_or(Shape{}))[0];
  };
  const bool long_rows_win =
      differs(*ranked.front(), *ranked.back()) && row_bytes(ranked.front()) > row_bytes(ranked.back());
  return fmt::format("{}: {} to the device with rows of {} bytes, against {} with {}.",
                     long_rows_win ? "Prefer long rows" : "Long rows gain nothing here", format_value(*ranked.front()),
                     row_bytes(ranked.front()), format_value(*ranked.back()), row_bytes(ranked.back()));
}

Advice advise_on_symbols(const ResultGroup& group) {
  if (group.results.empty()) return std::nullopt;
  const auto target = [](const std::string& value) {
    return value == "pointer" ? "to a pointer" : "to __" + value + "__";
  };
  return compare_rows(group, target, "A copy to a symbol differs from a plain one",
                      "A symbol costs what a plain pointer does");
}

Advice advise_on_overlap(const ResultGroup& group) {
  std::vector<const Result*> whole = group.results;
  std::erase_if(whole, [](const Result* row) { return find_param<std::string>(row->params, "step") != "all"; });
  const auto ranked = fastest_first(whole);
  const Result* const serial = row_with(group, {{"step", "all"}, {"streams", int64_t{1}}});
  const auto ideal = ranked.empty() ? std::nullopt : ideal_overlap_ms(group, *ranked.front());
  if (serial == nullptr || !ideal) return std::nullopt;
  const Result& best = *ranked.front();
  if (!differs(best, *serial)) return "More streams gain nothing here: copies and kernels did not overlap.";
  return fmt::format("Split such work over {} streams: {} against {} in one, where the ideal is {} ms.",
                     find_param<int64_t>(best.params, "streams").value_or(0), format_value(best), format_value(*serial),
                     format_number(*ideal));
}

Advice advise_on_allocation(const ResultGroup& group) {
  const Result* const device = row_with(group, {{"memory", "device"}});
  const Result* const pooled = row_with(group, {{"memory", "stream-ordered"}});
  const Result* const pinned = row_with(group, {{"memory", "pinned"}});
  if (device == nullptr || pinned == nullptr) return std::nullopt;
  return fmt::format("Allocate outside loops: {} costs {} with cudaMalloc and {} pinned{}.",
                     format_exact_bytes(transfer_bytes(*device)), format_seconds(seconds_of(*device)),
                     format_seconds(seconds_of(*pinned)),
                     pooled == nullptr
                         ? ""
                         : fmt::format(", but {} when cudaMallocAsync reuses it", format_seconds(seconds_of(*pooled))));
}

Advice advise_on_pattern(const ResultGroup& group) {
  const std::string& name = group.results.front()->name;
  if (group.probe == "launch") return advise_on_launch_pattern(group);
  if (name == "small-copies") return advise_on_small_copies(group);
  if (name == "pitched") return advise_on_pitch(rows_to_device(group));
  if (name == "symbol") return advise_on_symbols(rows_to_device(group));
  if (name == "overlap") return advise_on_overlap(group);
  return name == "allocation" ? advise_on_allocation(group) : std::nullopt;
}

}  // namespace

bool is_pattern(const Result& result) {
  return result.probe == "launch" ? !result.params.empty() : result.probe == "memcpy" && !is_direction(result.name);
}

std::vector<ResultGroup> pattern_groups(const ResultGroup& probe) {
  std::vector<ResultGroup> groups;
  for (const Result* result : probe.results) {
    if (!is_pattern(*result)) continue;
    const std::string subject = probe.probe + "/" + result->name;
    auto group =
        std::find_if(groups.begin(), groups.end(), [&](const ResultGroup& one) { return one.subject == subject; });
    if (group == groups.end()) group = groups.insert(group, {probe.device, probe.probe, subject, {}});
    group->results.push_back(result);
  }
  return groups;
}

std::optional<double> ideal_overlap_ms(const ResultGroup& overlap, const Result& row) {
  const auto chunks = find_param<int64_t>(row.params, "streams");
  if (find_param<std::string>(row.params, "step") != "all" || chunks < 1) return std::nullopt;
  double sum = 0;
  double longest = 0;
  for (const char* step : {"h2d", "kernel", "d2h"}) {
    const Result* const alone = row_with(overlap, {{"step", step}});
    if (alone == nullptr) return std::nullopt;
    sum += *alone->value;
    longest = std::max(longest, *alone->value);
  }
  // The longest step never waits; one chunk's worth of the others comes before and after it.
  return longest + (sum - longest) / static_cast<double>(*chunks);
}

std::vector<Finding> advise_on_patterns(const ResultGroup& probe) {
  std::vector<Finding> findings;
  for (const ResultGroup& group : pattern_groups(probe)) {
    if (const Advice advice = advise_on_pattern(group)) {
      findings.push_back({"pattern_advice", Severity::info, *advice, std::nullopt, group.device, group.subject});
    }
  }
  return findings;
}

}  // namespace cudaprobe
