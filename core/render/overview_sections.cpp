#include <fmt/format.h>

#include <algorithm>

#include "analysis/headlines.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {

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

Section summary_section(const Report& report, const DeviceInfo& device) {
  Table table{{{"", Align::left}, {"Value"}, {"", Align::left}, {"Of peak"}, {"", Align::left}}, {}};
  std::vector<const Result*> shown;
  for (const auto& [label, result] : headlines(report, device.index)) {
    const auto share = result->share_of_peak;
    table.rows.push_back(
        {{label}, value_cell(*result), {result->unit}, share ? percent_cell(share, 0) : Cell{}, {.bar = share}});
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

}  // namespace cudaprobe
