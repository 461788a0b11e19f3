#include "tune/view/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/parts/cells.hpp"
#include "tune/explain/findings.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/study_advice.hpp"

namespace cudaprobe {
namespace {

SweepFacts facts_of(const Result& result) { return result.sweep.value_or(SweepFacts{}); }

Cell bytes_cell(std::optional<int64_t> bytes) {
  return bytes ? Cell{format_bytes(static_cast<double>(*bytes))} : unknown_cell();
}

// "100%", or a count where that would round to nothing.
std::string written_part(const OutputFingerprint& output) {
  const double share = static_cast<double>(output.written) / static_cast<double>(std::max<int64_t>(1, output.elements));
  return share < 0.001 ? format_count(output.written, "element") : format_percent(share, share < 0.1 ? 1 : 0);
}

// "Written: out 100%, sums 0.1% to 3.1%."
std::optional<Note> written_note(const std::vector<const Result*>& results) {
  std::map<std::string, std::vector<const OutputFingerprint*>> outputs;
  for (const Result* result : results) {
    if (!result->trial || result->status != Status::ok) continue;
    for (const OutputFingerprint& output : result->trial->outputs) outputs[output.name].push_back(&output);
  }
  std::vector<std::string> parts;
  for (const auto& [name, all] : outputs) {
    const auto [least, most] = std::ranges::minmax(all, {}, &OutputFingerprint::written);
    const bool varies = written_part(*least) != written_part(*most);
    parts.push_back(fmt::format("{} {}{}", name, varies ? written_part(*least) + " to " : "", written_part(*most)));
  }
  if (parts.empty()) return std::nullopt;
  return Note{fmt::format("Written: {}.", join(parts, ", ")), Tone::quiet};
}

// Of its largest output.
Cell written_cell(const Result& result) {
  if (!result.trial || result.trial->outputs.empty()) return unknown_cell();
  return {written_part(*std::ranges::max_element(result.trial->outputs, {}, &OutputFingerprint::written))};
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
    return Cell{configuration_label(row) + (row.original ? " (own)" : ""),
                facts_of(row).rank == 1 ? Tone::good : Tone::plain};
  });
  add(timed || any([](const Result& row) { return row.status != Status::ok; }), {timed ? fastest->unit : "Status"},
      [](const Result& row) {
        return row.status == Status::ok && !row.value ? Cell{row.trial ? "ran" : "ok"} : value_cell(row);
      });
  add(!timed && any([](const Result& row) { return row.trial.has_value(); }), {"Written"}, written_cell);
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
  add(timed && !study && !sweep_params(*fastest).against, {"Rank"},
      [](const Result& row) { return count_cell(facts_of(row).rank); });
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
  if (const auto against = sweep_params(result).against) title = "Reference " + *against;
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
  Section section{sweep_title(group), {}, {table}, explain_statuses(group.results, configuration_label)};
  if (auto map = heat_map(ranked)) section.tables.push_back(std::move(*map));
  if (!ranked.empty() && ranked.front()->method.cache == cache_state::flushed) {
    section.lead.push_back({"L2 is flushed before each run.", Tone::quiet});
  }
  if (std::ranges::any_of(shown,
                          [](const Result* row) { return find_param<std::string>(row->params, "grid") == "kept"; }))
    section.lead.push_back(
        {"Rows with grid=kept have the program's grid. The others scale it to as many threads.", Tone::quiet});
  if (auto written = written_note(group.results)) section.lead.push_back(std::move(*written));
  return section;
}

Section swept_file_section(const SweptFile& file, bool is_captured) {
  Table table{{{"Arg"}, {"Name", Align::left}, {"Type", Align::left}, {"Value", Align::left}, {"", Align::left}}, {}};
  for (const InputDescription& input : file.inputs) {
    table.rows.push_back({{input.position ? std::to_string(*input.position) : ""},
                          {input.name.value_or("")},
                          {input.type},
                          {input.value},
                          {is_captured     ? (input.assumed ? "type guessed" : "")
                           : input.assumed ? "assumed"
                                           : "given",
                           Tone::quiet}});
  }
  const std::string built = file.compiler ? "Compiled by " + *file.compiler : "Machine code";
  Section section{fmt::format("{} in {}", file.name, file.path),
                  {{fmt::format("{} for {}. Grid: {}.", built, file.architecture, file.grid), Tone::quiet}}};
  if (file.dry_run) section.lead.push_back({"This is a dry run: nothing was launched or timed.", Tone::quiet});
  if (!file.inputs.empty()) section.tables.push_back(std::move(table));
  return section;
}

// Nothing unless there are several sizes.
std::optional<Section> winners_section(const std::vector<ResultGroup>& rankings) {
  Table table{{{"Size", Align::left}, {"Block", Align::left}, {"Value"}, {"", Align::left}, {"Ties"}}, {}};
  for (const ResultGroup& ranking : rankings) {
    const SweepParams params = sweep_params(*ranking.results.front());
    if (params.against) continue;
    Row& row = table.rows.emplace_back(Row{{format_shape(params.size.value_or(Shape{}))}});
    const auto ties =
        std::ranges::count_if(ranking.results, [](const Result* one) { return facts_of(*one).rank == 1; });
    const auto ranked = fastest_first(ranking.results);
    if (ties == 0 || ranked.empty()) {
      row.push_back({"no winner", Tone::quiet});
      continue;
    }
    const Result& winner = recommended(ranked);
    row.insert(row.end(),
               {{configuration_label(winner), Tone::good}, value_cell(winner), {winner.unit}, count_cell(ties - 1)});
  }
  if (table.rows.size() < 2) return std::nullopt;
  return Section{"Winner at each size", {}, {table}};
}

std::vector<Topic> sweep_tables(const Report& report, const ResultGroup& group, bool all) {
  std::vector<Topic> topics;
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    std::vector<Section> sections;
    const std::vector<ResultGroup> rankings = split_group(sweep, sweep_group);
    const auto winners = winners_section(rankings);
    const SweptFile* const file = find_swept_file(report, sweep.results.front()->name);
    const Result* const original = original_among(sweep.results);
    const auto is_worth_a_row = [](const Result* one) { return !one->original && one->status != Status::skipped; };
    if (file != nullptr && original != nullptr && is_measured(*original) && original->metrics.empty() && !all &&
        std::ranges::none_of(sweep.results, is_worth_a_row)) {
      // Its finding says all that there is.
      topics.push_back({sweep, {{fmt::format("{} in {}", file->name, file->path)}}});
      continue;
    }
    if (file != nullptr) sections.push_back(swept_file_section(*file, original != nullptr));
    if (file != nullptr && winners)
      sections.back().lead.push_back({"The values are those of the first size.", Tone::quiet});
    for (const ResultGroup& ranking : rankings)
      sections.push_back(
          sweep_section(ranking, is_study(report, ranking) && !is_tile_study_name(ranking.results.front()->name), all));
    if (winners && (file == nullptr || !file->dry_run)) sections.push_back(*winners);
    const auto counters = counters_section(sweep);
    if (counters) sections.push_back(*counters);
    std::ranges::move(explanation_page(report, sweep), std::back_inserter(sections));
    topics.push_back(topic_with_detail(sweep, std::move(sections), all));
    topics.back().lists_metrics = all || !counters;
  }
  return topics;
}

std::vector<Headline> sweep_headlines(const Report& report, const ResultGroup& group) {
  std::vector<Headline> lines;
  for (const ResultGroup& sweep : split_group(group, sweep_group)) {
    const Result* const best = advised_row(report, sweep);
    if (best == nullptr) continue;
    lines.push_back({"Kernel " + best->name, best, "block " + configuration_label(*best), "", sweep.subject});
  }
  return lines;
}

}  // namespace

ProbeView sweep_view() {
  return {.tables = sweep_tables,
          .headlines = sweep_headlines,
          .plots = sweep_plots,
          .roofline = sweep_roofs,
          .answer = sweep_answer};
}

}  // namespace cudaprobe
