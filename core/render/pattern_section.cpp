#include <fmt/format.h>

#include <set>

#include "analysis/patterns.hpp"
#include "analysis/ranking.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

Cell parameter_cell(const Result& result, const std::string& key) {
  if (!result.params.contains(key)) return {};
  const auto bytes = key == "bytes" ? find_param<int64_t>(result.params, key) : std::nullopt;
  return {bytes ? format_exact_bytes(*bytes) : format_param(result.params.at(key))};
}

}  // namespace

std::string pattern_title(const Result& result) {
  static const std::map<std::string, std::string> titles{
      {"small-copies", "Many small copies to the device"},
      {"pitched", "Pitched copies; extents are row bytes x rows x slices"},
      {"symbol", "Copying 4 KiB to or from a symbol, and waiting"},
      {"overlap", "Overlap of copy and compute"},
      {"allocation", "Allocating and freeing"},
      {"api", "Host time in a launch, by API"},
      {"arguments", "Back-to-back launches, by argument size"},
      {"grid", "Back-to-back launches, by grid size"},
      {"kind", "Back-to-back launches, by kind"},
      {"wait", "Launch and wait, by what is waited on"},
      {"syncthreads", "One __syncthreads() in a lone block"}};
  return titles.contains(result.name) ? titles.at(result.name) : result.name;
}

Section pattern_section(const ResultGroup& pattern) {
  const Result& first = *pattern.results.front();
  std::set<std::string> keys;
  for (const Result* result : pattern.results) {
    for (const auto& [key, value] : result->params) keys.insert(key);
  }
  Table table;
  for (const std::string& key : keys) table.columns.push_back({key, Align::left});
  table.columns.insert(table.columns.end(), {{first.unit}, {"Noise"}});
  if (first.name == "overlap") table.columns.push_back({"Ideal"});
  for (const Result* result : pattern.results) {
    Row& row = table.rows.emplace_back();
    for (const std::string& key : keys) row.push_back(parameter_cell(*result, key));
    row.insert(row.end(), {value_cell(*result), percent_cell(result->noise)});
    if (const auto ideal = first.name == "overlap" ? ideal_overlap_ms(pattern, *result) : std::nullopt)
      row.push_back({format_number(*ideal)});
  }
  return {pattern_title(first), {}, {table}, footnotes(pattern.results, short_id)};
}

}  // namespace cudaprobe
