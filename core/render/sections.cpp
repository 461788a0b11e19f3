#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/format.hpp"
#include "model/reference.hpp"
#include "render/cells.hpp"

namespace cudaprobe {
namespace {

// "matmul tuned bf16"
std::string label_without_sizes(const Result& result) {
  std::string label = result.probe + " " + result.name;
  for (const auto& [key, value] : result.params) {
    if (std::holds_alternative<std::string>(value)) label += " " + format_param(value);
  }
  return label;
}

}  // namespace

Section detail_section(const ResultGroup& group) {
  Table table{{{"Case", Align::left},
               {"Value"},
               {"", Align::left},
               {"Of peak"},
               {"Noise"},
               {"Latency"},
               {"Samples"},
               {"Batch"},
               {"SM MHz"},
               {"Clock", Align::left},
               {"Cache", Align::left}},
              {}};
  for (const Result* result : group.results) {
    table.rows.push_back({{short_id(*result)},
                          value_cell(*result),
                          {result->unit},
                          percent_cell(result->share_of_peak),
                          percent_cell(result->noise),
                          result->latency_seconds ? Cell{format_seconds(*result->latency_seconds)} : unknown_cell(),
                          count_cell(std::ssize(result->seconds)),
                          count_cell(result->method.batch),
                          count_cell(result->telemetry ? result->telemetry->sm_clock_mhz : std::nullopt),
                          {result->method.clock.value_or("-")},
                          {result->method.cache.value_or("-")}});
  }
  return {fmt::format("Every {} result", group.subject), {}, {table}, footnotes(group.results, short_id)};
}

Section summary_section(const Report& report, const DeviceInfo& device, const std::vector<Headline>& lines) {
  Table table{{{"", Align::left}, {"Value"}, {"", Align::left}, {"Of peak"}, {"", Align::left}}, {}};
  std::vector<const Result*> shown;
  for (const auto& [label, result, detail] : lines) {
    const auto share = result->share_of_peak;
    table.rows.push_back({{detail.empty() ? label : fmt::format("{}, {}", label, detail)},
                          value_cell(*result),
                          {result->unit},
                          share ? percent_cell(share, 0) : Cell{},
                          {.bar = share}});
    shown.push_back(result);
  }
  Section section{fmt::format("Summary of GPU {}: {}", device.index, device.name.value_or("unknown")),
                  {},
                  {table},
                  footnotes(shown, short_id)};
  const auto failures = std::count_if(report.results.begin(), report.results.end(), [&](const Result& result) {
    return result.device == device.index && is_failure(result.status);
  });
  if (failures > 0) section.notes.push_back({format_count(failures, "case") + " failed; see above.", Tone::bad});
  return section;
}

Section expectation_section(const Report& report, const DeviceInfo& device) {
  if (recorded_ranges(device).empty()) {
    return {.notes = {{fmt::format("There is no reference for {}, so its figures are not marked as normal or low.",
                                   device.mig == true ? "a MIG slice" : device.name.value_or("this model")),
                       Tone::quiet}}};
  }
  Table table{{{"", Align::left}, {"Value"}, {"Recorded"}, {"Runs"}, {"", Align::left}}, {}};
  bool any_of_host = false;
  for (const Result& result : report.results) {
    if (result.device != device.index || !result.expectation || !result.value) continue;
    const Expectation& expected = *result.expectation;
    const Tone if_low = expected.depends_on_host ? Tone::warning : Tone::bad;
    any_of_host = any_of_host || expected.depends_on_host;
    table.rows.push_back({{label_without_sizes(result)},
                          {format_value(result)},
                          {format_number(expected.recorded_min) + " to " + format_number(expected.recorded_max)},
                          count_cell(expected.recorded_runs),
                          {std::string(name_of(expected.standing)) + (expected.depends_on_host ? " (host)" : ""),
                           expected.standing == Normality::low ? if_low : Tone::good}});
  }
  if (table.rows.empty()) return {};
  Section section{"Beside recorded runs of this model", {}, {table}};
  if (any_of_host) section.notes.push_back({"(host) depends on the machine more than on the GPU.", Tone::quiet});
  return section;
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
  return {std::move(title), {}, {table}, footnotes(group.results, short_id)};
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
