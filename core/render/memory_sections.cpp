#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "analysis/memory_levels.hpp"
#include "analysis/ranking.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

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
  const std::string level = find_param<std::string>(result.params, "level").value_or("?");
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
  return {title, {}, {table}, footnotes(rows, short_id)};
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
                  footnotes(memory_rows(group, {"latency", "host-latency"}), short_id)};
  std::erase_if(section.tables, [](const Table& table) { return table.rows.empty(); });
  return section;
}

struct AccessPattern {
  const char* name;
  const char* title;
  const char* key;
  const char* header;
};

constexpr std::array<AccessPattern, 4> access_patterns{{
    {"stride", "Strided reads of device memory, counting the bytes used", "words", "Stride in words"},
    {"bank-conflict", "Bank conflicts in shared memory", "ways", "Threads on a bank"},
    {"constant", "Constant reads that differ across a warp", "addresses", "Addresses"},
    {"spill", "Register spills, in a kernel with 80 live values", "register_limit", "Register limit"},
}};

// The first row is the pattern at its best.
Section pattern_section(const AccessPattern& pattern, const MemoryRows& rows) {
  const Result& best = *rows.front();
  Table table{{{pattern.header, Align::left}, {best.unit}, {"Cost"}, {"", Align::left}}, {}};
  for (const Result* result : rows) {
    const auto degree = find_param<int64_t>(result->params, pattern.key);
    std::string label = degree ? std::to_string(*degree) : "?";
    if (const auto spilled = memory_facts_of(*result).spilled_bytes) label += fmt::format(", {} B spilled", *spilled);
    const auto speed = relative_speed(*result, &best);
    table.rows.push_back({{label},
                          value_cell(*result),
                          speed ? Cell{fmt::format("{:.1f}x", 1 / *speed)} : unknown_cell(),
                          {.bar = speed ? std::optional(std::min(*speed, 1.0)) : std::nullopt}});
  }
  return {pattern.title, {}, {table}, footnotes(rows, short_id)};
}

}  // namespace

std::vector<Section> memory_sections(const ResultGroup& group, const Report& report, bool all) {
  std::vector<Section> sections;
  if (const auto rows = memory_rows(group, {"read", "write", "copy", "triad"}); !rows.empty()) {
    sections.push_back(bandwidth_section(rows));
  }
  for (const AccessPattern& pattern : access_patterns) {
    if (const auto rows = memory_rows(group, {pattern.name}); !rows.empty())
      sections.push_back(pattern_section(pattern, rows));
  }
  // Last, because the finding that follows is about it.
  if (!memory_rows(group, {"latency", "host-latency"}).empty()) {
    sections.push_back(latency_section(group, find_device(report, group.device), all));
  }
  return sections;
}

}  // namespace cudaprobe
