#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {

Section detail_section(const ResultGroup& group, bool (*shows_peak)(const Result&)) {
  Table table{{{"Case", Align::left},
               {"Value"},
               {"", Align::left},
               {"Peak"},
               {"Noise"},
               {"Latency"},
               {"Samples"},
               {"MHz"},
               {"Clock, cache", Align::left}},
              {}};
  for (const Result* result : group.results) {
    const Method& method = result->method;
    table.rows.push_back(
        {{short_id(*result)},
         value_cell(*result),
         {result->unit},
         percent_cell(shows_peak == nullptr || shows_peak(*result) ? result->share_of_peak : std::nullopt),
         percent_cell(result->noise),
         result->latency_seconds ? Cell{format_seconds(*result->latency_seconds)} : unknown_cell(),
         {std::to_string(result->seconds.size()) + (method.batch > 1 ? fmt::format("x{}", *method.batch) : "")},
         count_cell(result->telemetry ? result->telemetry->sm_clock_mhz : std::nullopt),
         {method.clock.value_or("-") + (method.cache ? ", " + *method.cache : "")}});
  }
  return {fmt::format("Every {} result", group.subject), {}, {table}, explain_statuses(group.results, short_id)};
}

Section summary_section(const DeviceInfo& device, const std::vector<Headline>& lines) {
  Table table{{{"", Align::left}, {"Value"}, {"", Align::left}, {"Of peak"}, {"", Align::left}}, {}};
  std::vector<Note> notes;
  for (const Headline& line : lines) {
    if (!line.footnote.empty()) notes.push_back({line.footnote, Tone::quiet});
    const auto share = line.share_of_peak();
    table.rows.push_back({{line.detail.empty() ? line.label : fmt::format("{}, {}", line.label, line.detail)},
                          value_cell(*line.result),
                          {line.result->unit},
                          share ? percent_cell(share, 0) : Cell{},
                          {.bar = share}});
  }
  return {fmt::format("Summary of GPU {}: {}", device.index, device.name.value_or("unknown")), {}, {table}, notes};
}

Section ids_section(const std::vector<std::string>& ids) {
  Table table{{{"Id", Align::left}, {"Result", Align::left}}, {}};
  std::set<std::string_view> listed;
  for (const std::string& id : ids) {
    if (listed.insert(id).second) table.rows.push_back({{id}, {label_of(id), Tone::quiet}});
  }
  return {.title = "Ids, for --tolerance, --min and --max", .tables = {table}, .prominence = Prominence::detail};
}

Section explained_section(std::string title, const ResultGroup& group,
                          const std::map<std::string, std::string>& meanings) {
  Table table{{{"", Align::left}, {group.results.front()->unit}, {"Noise"}, {"", Align::left}}, {}};
  for (const Result* result : group.results) {
    const auto meaning = meanings.find(result->name);
    table.rows.push_back({{short_id(*result)},
                          value_cell(*result),
                          percent_cell(result->noise),
                          {meaning == meanings.end() ? "" : meaning->second, Tone::quiet}});
  }
  return {std::move(title), {}, {table}, explain_statuses(group.results, short_id)};
}

std::optional<Section> metrics_section(const ResultGroup& group) {
  Table table{{{"Case", Align::left}, {"Metric", Align::left}, {"Value"}}, {}};
  for (const Result* result : group.results) {
    std::string label = short_id(*result);
    for (const auto& [name, value] : result->metrics) {
      table.rows.push_back({{std::exchange(label, "")}, {name, Tone::quiet}, {format_number(value)}});
    }
  }
  if (table.rows.empty()) return std::nullopt;
  return Section{"Metrics of " + group.subject, {}, {table}};
}

}  // namespace cudaprobe
