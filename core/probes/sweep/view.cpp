#include "probes/sweep/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/format.hpp"
#include "probes/sweep/builtin/study_advice.hpp"
#include "probes/sweep/builtin/tile_study.hpp"
#include "probes/sweep/params.hpp"
#include "probes/sweep/plots.hpp"
#include "probes/sweep/ranking.hpp"
#include "render/cells.hpp"

namespace cudaprobe {
namespace {

SweepFacts facts_of(const Result& result) { return result.sweep.value_or(SweepFacts{}); }

Cell bytes_cell(std::optional<int64_t> bytes) {
  return bytes ? Cell{format_bytes(static_cast<double>(*bytes))} : unknown_cell();
}

struct SweepColumn {
  Column column;
  std::function<Cell(const Result&)> cell;
};

// A column with nothing to say in any row is left out, which keeps the table within 80 characters.
std::vector<SweepColumn> sweep_columns(const std::vector<const Result*>& results, const Result* fastest, bool study) {
  const auto any = [&](const std::function<bool(const Result&)>& holds) {
    return std::any_of(results.begin(), results.end(), [&](const Result* result) { return holds(*result); });
  };
  const bool timed = fastest != nullptr;
  std::vector<SweepColumn> columns;
  const auto add = [&](bool wanted, Column column, std::function<Cell(const Result&)> cell) {
    if (wanted) columns.push_back({std::move(column), std::move(cell)});
  };
  add(true, {"Block", Align::left}, [](const Result& row) {
    return Cell{configuration_label(row), facts_of(row).rank == 1 ? Tone::good : Tone::plain};
  });
  add(timed || any([](const Result& row) { return row.status != Status::ok; }), {timed ? fastest->unit : "Status"},
      [](const Result& row) { return row.status == Status::ok && !row.value ? Cell{"ok"} : value_cell(row); });
  add(any([](const Result& row) { return row.share_of_peak.has_value(); }), {"Peak"},
      [](const Result& row) { return percent_cell(row.share_of_peak, 0); });
  add(timed, {"Noise"}, [](const Result& row) { return percent_cell(row.noise); });
  add(true, {"Regs"}, [](const Result& row) { return count_cell(facts_of(row).registers); });
  add(!timed || any([](const Result& row) { return facts_of(row).spill_bytes > 0; }), {"Spills"},
      [](const Result& row) { return bytes_cell(facts_of(row).spill_bytes); });
  add(!timed || any([](const Result& row) { return facts_of(row).shared_bytes > 0; }), {"Shared"},
      [](const Result& row) { return bytes_cell(facts_of(row).shared_bytes); });
  add(true, {"Occup."}, [](const Result& row) { return percent_cell(facts_of(row).occupancy, 0); });
  add(true, {"Limit", Align::left},
      [](const Result& row) { return Cell{facts_of(row).occupancy_limiter.value_or("-")}; });
  add(timed && !study, {"Rank"}, [](const Result& row) { return count_cell(facts_of(row).rank); });
  add(timed, {"", Align::left}, [fastest](const Result& row) { return bar_cell(row, fastest); });
  return columns;
}

// The best speed at each block width and height. Nothing unless the blocks vary along both.
std::optional<Table> heat_map(const std::vector<const Result*>& ranked) {
  std::map<std::pair<int64_t, int64_t>, const Result*> best;
  std::set<int64_t> widths;
  std::set<int64_t> heights;
  for (const Result* result : ranked) {
    const Dim3 block = to_dim3(sweep_params(*result).block.value_or(Shape{}));
    if (block[2] != 1) return std::nullopt;
    best.try_emplace({block[0], block[1]}, result);
    widths.insert(block[0]);
    heights.insert(block[1]);
  }
  constexpr size_t most_widths = 12;
  if (widths.size() < 2 || heights.size() < 2 || widths.size() > most_widths) return std::nullopt;
  // Square blocks alone would only fill the diagonal.
  if (std::all_of(best.begin(), best.end(), [](const auto& cell) { return cell.first.first == cell.first.second; })) {
    return std::nullopt;
  }

  Table table{{{"% of best", Align::left}}, {}};
  for (const int64_t x : widths) table.columns.push_back({fmt::format("x={}", x)});
  for (const int64_t y : heights) {
    Row& row = table.rows.emplace_back(Row{{fmt::format("y={}", y)}});
    for (const int64_t x : widths) {
      const auto found = best.find({x, y});
      const auto speed = found == best.end() ? std::nullopt : relative_speed(*found->second, ranked.front());
      row.push_back(speed ? Cell{.text = fmt::format("{:.0f}", *speed * 100), .heat = speed} : Cell{});
    }
  }
  return table;
}

std::string sweep_title(const ResultGroup& group) {
  const Result& result = *group.results.back();
  const auto size = sweep_params(result).size;
  const bool one_size = size == sweep_params(*group.results.front()).size;
  std::string title = "Sweep of " + result.name;
  if (size) title += (one_size ? ", size " : ", sizes up to ") + format_shape(*size);
  if (result.peak) title += fmt::format(" (peak {} {})", format_number(*result.peak), result.unit);
  return title;
}

Section sweep_section(const ResultGroup& group, bool study, bool all) {
  std::vector<const Result*> shown = group.results;
  // The footnotes name the skipped ones.
  if (!all) std::erase_if(shown, [](const Result* result) { return result->status == Status::skipped; });
  const auto ranked = fastest_first(group.results);

  Table table;
  table.rows.resize(shown.size());
  for (const auto& [column, cell] : sweep_columns(shown, ranked.empty() ? nullptr : ranked.front(), study)) {
    table.columns.push_back(column);
    for (size_t i = 0; i < shown.size(); ++i) table.rows[i].push_back(cell(*shown[i]));
  }
  Section section{sweep_title(group), {}, {table}, footnotes(group.results, configuration_label)};
  if (auto map = heat_map(ranked)) section.tables.push_back(std::move(*map));
  if (!ranked.empty() && ranked.front()->method.cache == cache_state::flushed) {
    section.lead.push_back({"L2 is flushed before each run.", Tone::quiet});
  }
  return section;
}

Section swept_file_section(const SweptFile& file) {
  Table table{{{"Arg"}, {"Name", Align::left}, {"Type", Align::left}, {"Value", Align::left}, {"", Align::left}}, {}};
  for (const InputDescription& input : file.inputs) {
    table.rows.push_back({{input.position ? std::to_string(*input.position) : ""},
                          {input.name.value_or("")},
                          {input.type},
                          {input.value},
                          {input.assumed ? "assumed" : "given", Tone::quiet}});
  }
  const std::string built = file.compiler ? "Compiled by " + *file.compiler : "Machine code";
  Section section{fmt::format("{} in {}", file.name, file.path),
                  {{fmt::format("{} for {}. Grid: {}.", built, file.architecture, file.grid), Tone::quiet}}};
  if (file.dry_run) section.lead.push_back({"This is a dry run: nothing was launched or timed.", Tone::quiet});
  if (!file.inputs.empty()) section.tables.push_back(std::move(table));
  return section;
}

std::vector<Topic> sweep_tables(const Report& report, const ResultGroup& group, bool all) {
  std::vector<Topic> topics;
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    std::vector<Section> sections;
    if (const SweptFile* file = find_swept_file(report, sweep.results.front()->name))
      sections.push_back(swept_file_section(*file));
    sections.push_back(
        sweep_section(sweep, is_study(report, sweep) && !is_tile_study_name(sweep.results.front()->name), all));
    topics.push_back(topic_with_detail(sweep, std::move(sections), all));
  }
  return topics;
}

std::vector<Headline> sweep_headlines(const Report& /*report*/, const ResultGroup& group) {
  std::vector<Headline> lines;
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    const auto ranked = fastest_first(sweep.results);
    if (ranked.empty()) continue;
    lines.push_back(
        {"Kernel " + ranked.front()->name, ranked.front(), "block " + configuration_label(*ranked.front())});
  }
  return lines;
}

}  // namespace

ProbeView sweep_view() {
  return {.tables = sweep_tables, .headlines = sweep_headlines, .plots = sweep_plots, .roofline = sweep_roofs};
}

}  // namespace cudaprobe
