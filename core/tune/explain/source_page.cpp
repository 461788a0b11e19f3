#include "tune/explain/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "counters/source_lines.hpp"
#include "judge/advice_parts.hpp"
#include "tune/explain/lines.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"

namespace cudaprobe {
namespace {

// Only what is a twentieth of the kernel's total, or more.
std::string waste_on_line(const LineCounts& line, const LineCounts& total) {
  const auto has = [&](LineCost cost) { return cost_in(line, cost) > 0.05 * cost_in(total, cost); };
  std::vector<std::string> parts;
  if (has(LineCost::excess_sectors) && line.global_sectors >= 1.5 * line.ideal_global_sectors)
    parts.push_back(times(line.global_sectors / line.ideal_global_sectors) + " the sectors");
  if (has(LineCost::bank_conflicts) && line.shared_wavefronts >= 1.25 * line.ideal_shared_wavefronts)
    parts.push_back(times(line.shared_wavefronts / line.ideal_shared_wavefronts) + " the wavefronts");
  if (has(LineCost::idle_threads) && line.unpredicated_thread_instructions <= 16 * line.warp_instructions)
    parts.push_back(
        fmt::format("{:.1f} of 32 threads", line.unpredicated_thread_instructions / line.warp_instructions));
  if (has(LineCost::local_memory)) parts.push_back(format_bytes(32 * line.local_sectors) + " local");
  return join(parts, ", ");
}

Table source_table(const SourceProfile& source, const SourceExcerpt& excerpt) {
  std::map<int64_t, LineCounts> counts;
  std::map<int64_t, std::string> texts;
  for (const SourceText& line : excerpt.lines) texts[line.line] = line.text;
  for (const CountedLine& line : source.lines) {
    if (line.place.file != excerpt.file) continue;
    add_counts(counts[line.place.line], line.counts);
    texts.try_emplace(line.place.line);
  }
  const bool is_sampled = cost_in(source.total, LineCost::time) > 0;
  const auto weight = [&](const LineCounts& of) {
    return is_sampled ? cost_in(of, LineCost::time) : of.warp_instructions;
  };
  Table table{{{"Line"},
               {is_sampled ? "Warps' time" : "Instructions", Align::left},
               {""},
               {"Waste", Align::left},
               {excerpt.file, Align::left, true}},
              {}};
  std::optional<int64_t> last;
  for (const auto& [line, text] : texts) {
    if (last && line > *last + 1) table.rows.push_back({{"...", Tone::quiet}});
    last = line;
    const double share = weight(counts[line]) / std::max(1.0, weight(source.total));
    table.rows.push_back({{std::to_string(line), Tone::quiet},
                          {.bar = share > 0 ? std::optional(share) : std::nullopt},
                          {share > 0 ? format_percent(share) : ""},
                          {waste_on_line(counts[line], source.total), Tone::warning},
                          {text}});
  }
  return table;
}

std::optional<Section> verdict_section(const Report& report, const ResultGroup& sweep) {
  const std::set<std::string> codes{"memory_bound",    "compute_bound",        "latency_bound",
                                    "limiter_unknown", finding_code::headroom, finding_code::at_limit};
  Section section{
      .title = "What limits " + sweep.results.front()->name, .prominence = Prominence::lead, .page_only = true};
  for (const Finding& finding : report.findings) {
    if (finding.device == sweep.device && finding.subject == sweep.subject && codes.contains(finding.code))
      section.lead.push_back({finding.message});
  }
  return section.lead.empty() ? std::nullopt : std::optional(section);
}

}  // namespace

std::vector<Section> explanation_page(const Report& report, const ResultGroup& sweep) {
  std::vector<Section> sections;
  if (auto verdict = verdict_section(report, sweep)) sections.push_back(std::move(*verdict));
  for (const Result* row : sweep.results) {
    const SourceProfile* const source = source_profile_of(*row);
    if (source == nullptr || source->lines.empty()) continue;
    const auto size = sweep_params(*row).size;
    Section section{.title = fmt::format("Source of {} at block {}{}", row->name, configuration_label(*row),
                                         size ? ", size " + format_shape(*size) : ""),
                    .page_only = true};
    for (const SourceExcerpt& excerpt : source->sources) section.tables.push_back(source_table(*source, excerpt));
    sections.push_back(std::move(section));
  }
  return sections;
}

}  // namespace cudaprobe
