#include "render/views.hpp"

#include "model/labels.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {

ProbeView view_of_unknown_probe() {
  return {.tables = plain_tables, .headlines = nothing, .plots = plain_plots, .roofline = nothing};
}

Topic topic_with_detail(const ResultGroup& rows, std::vector<Section> sections, bool all,
                        bool (*shows_peak)(const Result&)) {
  if (!rows.results.empty() && (all || sections.empty())) sections.push_back(detail_section(rows, shows_peak));
  return {rows, std::move(sections)};
}

std::vector<Topic> plain_tables(const Report& /*report*/, const ResultGroup& group, bool all) {
  return {topic_with_detail(group, {}, all)};
}

void plain_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results) add_titled_bar(charts, group.probe, result_label(*result), run, *result);
}

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device, const Views& views) {
  std::vector<Headline> lines;
  for (const ResultGroup& group : group_results(report.results)) {
    if (group.device != device) continue;
    for (Headline& line : views.probes.of(group.probe).headlines(report, group)) {
      if (line.result != nullptr) lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace cudaprobe
