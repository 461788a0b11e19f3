#include "probes/memory/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "probes/memory/levels.hpp"
#include "probes/memory/params.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

using MemoryRows = std::vector<const Result*>;

MemoryRows memory_rows(const ResultGroup& group, const std::vector<std::string>& names) {
  MemoryRows rows = group.results;
  std::erase_if(rows, [&](const Result* result) { return std::count(names.begin(), names.end(), result->name) == 0; });
  return rows;
}

MemoryFacts memory_facts_of(const Result& result) { return result.memory.value_or(MemoryFacts{}); }

std::string level_title(const Result& result) {
  static const std::map<std::string, std::string> titles{
      {"shared", "Shared memory"},         {"l1", "L1"},
      {"texture", "Texture, in L1"},       {"l2", "L2"},
      {"constant", "Constant, broadcast"}, {"device", "Device memory"}};
  const std::string level = memory_params(result).level.value_or("?");
  return titles.contains(level) ? titles.at(level) : level;
}

Section bandwidth_section(const MemoryRows& rows) {
  Table table{
      {{"Level", Align::left}, {"", Align::left}, {"GB/s"}, {"Of peak"}, {"Working set"}, {"Noise"}, {"", Align::left}},
      {}};
  const auto ranked = fastest_first(rows);
  std::optional<double> peak;
  for (const Result* result : rows) {
    const auto bytes = memory_facts_of(*result).working_set_bytes;
    table.rows.push_back({{level_title(*result)},
                          {result->name},
                          value_cell(*result),
                          percent_cell(result->share_of_peak),
                          bytes ? Cell{format_bytes(static_cast<double>(*bytes))} : unknown_cell(),
                          percent_cell(result->noise),
                          bar_cell(*result, ranked.empty() ? nullptr : ranked.front())});
    peak = std::max(peak, result->peak);
  }
  std::string title = "Memory bandwidth";
  if (peak) title += fmt::format(" (device memory peak {} GB/s)", format_number(*peak));
  return {title, {}, {table}, explain_statuses(rows, short_id)};
}

Row latency_row(const std::string& label, const Result& result) {
  const auto cycles = memory_facts_of(result).cycles;
  return {{label}, value_cell(result), cycles ? Cell{format_number(*cycles)} : unknown_cell()};
}

Table level_table(const ResultGroup& group, const DeviceInfo* device) {
  Table table{{{"Level", Align::left}, {"ns"}, {"Cycles"}, {"Up to"}}, {}};
  for (const MemoryLevel& level : memory_levels(group, device)) {
    Row& row = table.rows.emplace_back(latency_row(level.name, *level.typical));
    if (level.reach_bytes) row.push_back({format_exact_bytes(*level.reach_bytes)});
  }
  for (const Result* host : memory_rows(group, {"host-latency"}))
    table.rows.push_back(latency_row("Mapped host memory", *host));
  return table;
}

Table curve_table(MemoryRows points, bool all) {
  constexpr size_t most_rows = 24;
  if (!all && points.size() > most_rows) {
    MemoryRows doublings = points;
    std::erase_if(doublings, [](const Result* point) {
      return !std::has_single_bit(static_cast<uint64_t>(working_set_bytes(*point)));
    });
    if (doublings.size() > 1) points = doublings;
  }
  const auto ranked = fastest_first(points);
  Table table{{{"Working set", Align::left}, {"ns"}, {"Cycles"}, {"", Align::left}}, {}};
  for (const Result* point : points) {
    Row& row = table.rows.emplace_back(latency_row(format_exact_bytes(working_set_bytes(*point)), *point));
    // Against the slowest, so that a longer bar is a longer wait.
    if (is_measured(*point)) row.push_back(bar_cell(*ranked.back(), point));
  }
  return table;
}

Section latency_section(const ResultGroup& group, const DeviceInfo* device, bool all) {
  Section section{"Memory latency, by pointer chase",
                  {},
                  {level_table(group, device), curve_table(latency_curve(group), all)},
                  explain_statuses(memory_rows(group, {"latency", "host-latency"}), short_id)};
  std::erase_if(section.tables, [](const Table& table) { return table.rows.empty(); });
  return section;
}

struct AccessPattern {
  const char* name;
  const char* title;
  MemoryDegree varied;
  const char* header;
};

constexpr std::array<AccessPattern, 4> access_patterns{{
    {"stride", "Strided reads of device memory, counting the bytes used", &MemoryParams::words, "Stride in words"},
    {"bank-conflict", "Bank conflicts in shared memory", &MemoryParams::ways, "Threads on a bank"},
    {"constant", "Constant reads that differ across a warp", &MemoryParams::addresses, "Addresses"},
    {"spill", "Register spills, in a kernel with 80 live values", &MemoryParams::register_limit, "Register limit"},
}};

// The first row is the pattern at its best.
Section access_pattern_section(const AccessPattern& pattern, const MemoryRows& rows) {
  const Result& best = *rows.front();
  Table table{{{pattern.header, Align::left}, {best.unit}, {"Cost"}, {"", Align::left}}, {}};
  for (const Result* result : rows) {
    const auto degree = memory_params(*result).*pattern.varied;
    std::string label = degree ? std::to_string(*degree) : "?";
    if (const auto spilled = memory_facts_of(*result).spilled_bytes) label += fmt::format(", {} B spilled", *spilled);
    const auto speed = relative_speed(*result, &best);
    table.rows.push_back({{label},
                          value_cell(*result),
                          speed ? Cell{fmt::format("{:.1f}x", 1 / *speed)} : unknown_cell(),
                          {.bar = speed ? std::optional(std::min(*speed, 1.0)) : std::nullopt}});
  }
  return {pattern.title, {}, {table}, explain_statuses(rows, short_id)};
}

std::vector<Section> memory_sections(const ResultGroup& group, const Report& report, bool all) {
  std::vector<Section> sections;
  if (const auto rows = memory_rows(group, {"read", "write", "copy", "triad"}); !rows.empty()) {
    sections.push_back(bandwidth_section(rows));
  }
  for (const AccessPattern& pattern : access_patterns) {
    if (const auto rows = memory_rows(group, {pattern.name}); !rows.empty())
      sections.push_back(access_pattern_section(pattern, rows));
  }
  // Last, because the finding that follows is about it.
  if (!memory_rows(group, {"latency", "host-latency"}).empty()) {
    sections.push_back(latency_section(group, find_device(report, group.device), all));
  }
  return sections;
}

constexpr const char* latency_title = "Memory latency";

void plot_latency(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (!is_measured(result)) return;
  XyPlot& plot = plot_titled(charts, latency_title, XyPlot{{"Working set", Scale::log2, format_bytes}, {result.unit}});
  const auto bytes = static_cast<double>(working_set_bytes(result));
  add_point(plot, run.label, run.pen,
            {bytes, *result.value, tooltip_for(run, format_bytes(bytes), marked_value(result))});
  if (const DeviceInfo* const device = find_device(*run.report, run.device); device != nullptr && device->l2_bytes) {
    const auto l2_bytes = static_cast<double>(*device->l2_bytes);
    find_or_add(plot.vertical_guides, &Guide::label, "L2 " + format_bytes(l2_bytes)).value = l2_bytes;
  }
}

void plot_memory(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (result.name == "latency") return plot_latency(run, result, charts);
  const std::string subject =
      memory_params(result).level ? "Memory bandwidth" : "Memory, " + replace_all(result.name, "-", " ");
  add_titled_bar(charts, subject, result_label(result), run, result);
}

// Latency climbs in steps, and a line across sizes that were not measured would show a slope.
void unjoin_sparse_latencies(Chart& chart) {
  auto* const plot = std::get_if<XyPlot>(&chart.plot);
  if (plot == nullptr || chart.title != latency_title) return;
  for (Series& series : plot->series) {
    std::set<double> sizes;
    for (const Point& point : series.points) sizes.insert(point.x);
    const auto far_apart = [](double size, double next) { return next > 2 * size; };
    if (std::adjacent_find(sizes.begin(), sizes.end(), far_apart) == sizes.end()) continue;
    series.trace = Trace::dots;
    chart.note = "Too few sizes were measured to show the steps. cudaprobe memory measures the whole curve.";
  }
}

std::vector<Topic> memory_tables(const Report& report, const ResultGroup& group, bool all) {
  return {topic_with_detail(group, memory_sections(group, report, all), all)};
}

std::vector<Headline> memory_headlines(const Report& report, const ResultGroup& group) {
  std::vector<Headline> lines{{"Shared memory, read", measured_bandwidth(group, "read", "shared")},
                              {"L2, read", measured_bandwidth(group, "read", "l2")},
                              {"Device memory, triad", measured_bandwidth(group, "triad", "device"), "", "triad"}};
  // The largest working set, so that the same case stands for it on every GPU of a kind.
  const auto levels = memory_levels(group, find_device(report, group.device));
  if (!levels.empty() && levels.back().name == "Device memory" && is_measured(*latency_curve(group).back())) {
    lines.push_back({"Device memory, latency", latency_curve(group).back()});
  }
  return lines;
}

void memory_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results) plot_memory(run, *result, charts);
  std::for_each(charts.begin(), charts.end(), unjoin_sparse_latencies);
}

void memory_roofs(const PlottedRun& /*run*/, const ResultGroup& group, Roofs& roofs) {
  for (const char* operation : {"read", "write", "copy", "triad"}) {
    const Result* const stream = measured_bandwidth(group, operation, "device");
    if (stream != nullptr && !is_cached(*stream))
      raise_roof(roofs.terabytes_per_second, device_memory_roof, stream, 1e-3);
  }
  raise_roof(roofs.terabytes_per_second, "L2", measured_bandwidth(group, "read", "l2"), 1e-3);
}

}  // namespace

ProbeView memory_view() {
  return {.tables = memory_tables, .headlines = memory_headlines, .plots = memory_plots, .roofline = memory_roofs};
}

}  // namespace cudaprobe
