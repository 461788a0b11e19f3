#include "counters/slow_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "counters/counters.hpp"
#include "counters/source_lines.hpp"
#include "judge/advice_parts.hpp"

namespace cudaprobe {
namespace {

std::string describe_waits(const LineCounts& counts) {
  const auto most = std::ranges::max_element(counts.samples, {}, [](const auto& state) { return state.second; });
  const Stall* const stall = find_stall(most->first);
  if (stall == nullptr || most->second < cost_in(counts, LineCost::time) / 2) return "";
  // A wait is counted on the line that is held up, which is seldom the one to blame.
  const char* const whose = most->first.ends_with("scoreboard") ? " whose results it uses"
                            : most->first.ends_with("throttle") ? ", which other lines use too"
                                                                : "";
  return fmt::format(", mostly waiting for {}{}", stall->waits_for, whose);
}

std::string describe_line(const LineCounts& counts, LineCost cost, double share) {
  const std::string part = format_percent(share, 0);
  switch (cost) {
    case LineCost::time:
      return fmt::format("has {} of the warps' time{}", part, describe_waits(counts));
    case LineCost::excess_sectors:
      return fmt::format("touches {} the sectors that it needs, which is {} of the excess",
                         times(counts.global_sectors / counts.ideal_global_sectors), part);
    case LineCost::sectors:
      return fmt::format("touches {}, which is {} of the global accesses",
                         format_bytes(sector_bytes * counts.global_sectors), part);
    case LineCost::bank_conflicts:
      return fmt::format("takes {} the wavefronts that it needs, which is {} of the conflicts",
                         times(counts.shared_wavefronts / counts.ideal_shared_wavefronts), part);
    case LineCost::idle_threads:
      return fmt::format("runs with {:.1f} of 32 threads, and has {} of the idle ones",
                         counts.unpredicated_thread_instructions / counts.warp_instructions, part);
    case LineCost::local_memory:
      return fmt::format("moves {}, which is {} of the local traffic",
                         format_bytes(sector_bytes * counts.local_sectors), part);
    case LineCost::atomics:
      return fmt::format("has {} of the atomics", part);
  }
  return "";
}

// The costliest first. A line is one, however often it was inlined. But where one call has nearly all of its cost, the
// other calls are left out, since they would dilute its figure.
std::vector<CountedLine> rank_lines(const SourceProfile& source, LineCost cost) {
  const auto cost_of = [cost](const CountedLine& line) { return cost_in(line.counts, cost); };
  std::map<FileLine, std::vector<CountedLine>> calls_by_place;
  for (const CountedLine& line : source.lines) calls_by_place[line.place].push_back(line);
  std::vector<CountedLine> ranked;
  for (const auto& [place, calls] : calls_by_place) {
    CountedLine all{place};
    for (const CountedLine& call : calls) add_counts(all.counts, call.counts);
    const CountedLine& worst = *std::ranges::max_element(calls, {}, cost_of);
    if (cost_of(all) > 0) ranked.push_back(cost_of(worst) >= 0.9 * cost_of(all) ? worst : all);
  }
  std::ranges::stable_sort(ranked, std::greater{}, cost_of);
  return ranked;
}

std::optional<std::string> text_of_line(const SourceProfile& source, const FileLine& place) {
  const auto excerpt = std::ranges::find(source.sources, place.file, &SourceExcerpt::file);
  if (excerpt == source.sources.end()) return std::nullopt;
  const auto line = std::ranges::find(excerpt->lines, place.line, &SourceText::line);
  return line == excerpt->lines.end() ? std::nullopt : std::optional(trim(line->text));
}

}  // namespace

double cost_in(const LineCounts& counts, LineCost cost) {
  const auto excess = [](double actual, double ideal) { return ideal > 0 ? std::max(0.0, actual - ideal) : 0; };
  switch (cost) {
    case LineCost::time: {
      double samples = 0;
      for (const auto& [state, count] : counts.samples) samples += count;
      return samples;
    }
    case LineCost::excess_sectors:
      return excess(counts.global_sectors, counts.ideal_global_sectors);
    case LineCost::sectors:
      return counts.global_sectors;
    case LineCost::bank_conflicts:
      return excess(counts.shared_wavefronts, counts.ideal_shared_wavefronts);
    case LineCost::idle_threads:
      return excess(32 * counts.warp_instructions, counts.unpredicated_thread_instructions);
    case LineCost::local_memory:
      return counts.local_sectors;
    case LineCost::atomics:
      return counts.global_atomics;
  }
  return 0;
}

std::string short_place(const FileLine& place) {
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().string(), place.line);
}

bool name_slow_line(Finding& finding, const SourceProfile& source, LineCost cost) {
  const double total = cost_in(source.total, cost);
  // A share of this many samples is good to about 7 points.
  constexpr double fewest_samples = 200;
  if (total <= 0 || (cost == LineCost::time && total < fewest_samples)) return false;
  const std::vector<CountedLine> ranked = rank_lines(source, cost);
  const auto share_of = [&](const CountedLine& line) { return cost_in(line.counts, cost) / total; };
  if (ranked.empty() || share_of(ranked.front()) < 0.05) return false;

  const CountedLine& first = ranked.front();
  std::string text = fmt::format("{}{} {}.", short_place(first.place),
                                 first.inlined_at ? ", inlined at " + short_place(*first.inlined_at) + "," : "",
                                 describe_line(first.counts, cost, share_of(first)));
  std::vector<std::string> next;
  for (size_t i = 1; i < std::min<size_t>(3, ranked.size()) && share_of(ranked[i]) >= 0.15; ++i)
    next.push_back(fmt::format("{} has {}", short_place(ranked[i].place), format_percent(share_of(ranked[i]), 0)));
  if (!next.empty()) text += fmt::format(" {}.", join_words(next));
  finding.message += (finding.message.empty() ? "" : " ") + text;
  finding.file = first.place.file;
  finding.line = first.place.line;
  finding.line_text = text_of_line(source, first.place);
  return true;
}

}  // namespace cudaprobe
