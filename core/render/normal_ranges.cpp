// A GPU's figures beside what is normal for its model.
#include <fmt/format.h>

#include "base/format.hpp"
#include "hardware/reference.hpp"
#include "judge/criteria.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {

std::optional<Note> no_reference_note(const DeviceInfo& device) {
  if (!recorded_ranges(device).empty()) return std::nullopt;
  return Note{fmt::format("There is no reference for {}, so its figures are not marked as normal or low.",
                          device.mig == true ? "a MIG slice" : device.name.value_or("this model")),
              Tone::quiet};
}

Cell normality_cell(const Expectation& expected) {
  const Tone if_low = expected.depends_on_host ? Tone::warning : Tone::bad;
  return {std::string(name_of(expected.standing)), expected.standing == Normality::low ? if_low : Tone::good};
}

std::optional<std::string> normal_range(const Report& report, const Result& result, const Views& views) {
  if (!result.expectation || !is_measured(result)) return std::nullopt;
  const double limit = views.normal_limit(report, result);
  // The version that judged the run may have drawn the line elsewhere.
  const bool is_low = is_beyond(worsening(limit, *result.value, result.better), 0);
  if (is_low != (result.expectation->standing == Normality::low)) return std::nullopt;
  return format_number(limit) + (result.better == Better::higher ? " or more" : " or less");
}

Section expectation_section(const Report& report, const DeviceInfo& device, const Views& views, bool all) {
  if (const auto note = no_reference_note(device)) return {.notes = {*note}};
  Table table{{{"", Align::left}, {"Value"}, {"", Align::left}, {"Normal is"}, {"", Align::left}}, {}};
  Table recorded{{{"", Align::left}, {"Recorded"}, {"Runs"}, {"GPUs"}}, {}};
  bool any_of_host = false;
  for (const Result& result : report.results) {
    if (result.device != device.index || !result.expectation || !result.value) continue;
    const Expectation& expected = *result.expectation;
    const auto range = normal_range(report, result, views);
    Cell standing = normality_cell(expected);
    if (expected.depends_on_host) standing.text += " (host)";
    any_of_host = any_of_host || expected.depends_on_host;
    table.rows.push_back({{result_label(result)},
                          {format_number(*result.value)},
                          {result.unit},
                          range ? Cell{*range} : unknown_cell(),
                          standing});
    recorded.rows.push_back({{result_label(result)},
                             {format_number(expected.recorded_min) + " to " + format_number(expected.recorded_max)},
                             count_cell(expected.recorded_runs),
                             count_cell(expected.recorded_gpus)});
  }
  if (table.rows.empty()) return {};
  Section section{"What is normal for this model", {}, {table}};
  if (all) section.tables.push_back(std::move(recorded));
  section.notes.push_back(
      {"Each limit is the worst recorded run, widened by how far healthy GPUs differ.", Tone::quiet});
  if (any_of_host) section.notes.push_back({"(host) depends on the machine more than on the GPU.", Tone::quiet});
  return section;
}

}  // namespace cudaprobe
