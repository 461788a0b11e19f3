#include "render/comparison_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

using ComparedRows = std::vector<const ComparedResult*>;

Tone tone_of(const ComparedResult& row) {
  if (!row.passed && !row.gpu_shared) return Tone::bad;
  if (is_undecided(row)) return Tone::warning;
  return row.verdict == Verdict::faster ? Tone::good : Tone::plain;
}

// Without a baseline every result is new, which says nothing.
std::string shown_verdict(const Comparison& comparison, const ComparedResult& row) {
  if (comparison.baseline || row.verdict != Verdict::added) return verdict_words(row);
  if (row.limit_missed) return "limit missed";
  return row.min || row.max ? "within limits" : "without a limit";
}

bool is_notable(const Comparison& comparison, const ComparedResult& row) {
  if (!row.passed || row.attempts > 1 || row.min || row.max) return true;
  return comparison.baseline && row.verdict != Verdict::same;
}

// The failures, then the warnings, then the rest.
ComparedRows worst_first(const Comparison& comparison) {
  ComparedRows rows;
  for (const ComparedResult& row : comparison.rows) rows.push_back(&row);
  const auto urgency = [](const ComparedResult* row) {
    return std::tuple(row->passed, !is_undecided(*row), row->verdict == Verdict::same);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const auto* a, const auto* b) { return urgency(a) < urgency(b); });
  return rows;
}

bool spans_gpus(const Comparison& comparison) {
  return comparison.current.gpus.size() > 1 || (comparison.baseline && comparison.baseline->gpus.size() > 1);
}

std::string gpu_of(const ComparedResult& row) {
  if (row.device) return std::to_string(*row.device);
  return row.baseline_device ? fmt::format("{} of the baseline", *row.baseline_device) : "-";
}

Cell limits_cell(const ComparedResult& row) {
  std::vector<std::string> limits;
  if (row.min) limits.push_back(fmt::format("min {:g}", *row.min));
  if (row.max) limits.push_back(fmt::format("max {:g}", *row.max));
  return {join(limits, ", ")};
}

// Each verdict is a heading over its rows, which leaves their labels the room of a column.
std::vector<Row> under_headings(const Comparison& comparison, const ComparedRows& rows, std::vector<Row> cells) {
  std::vector<std::vector<Row>> groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::string heading = shown_verdict(comparison, *rows[i]);
    heading.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(heading.front())));
    heading += ":";
    auto group = std::ranges::find(groups, heading, [](const std::vector<Row>& one) { return one[0][0].text; });
    if (group == groups.end()) group = groups.insert(group, {Row{{heading, tone_of(*rows[i])}}});
    group->push_back(std::move(cells[i]));
  }
  std::vector<Row> grouped;
  for (std::vector<Row>& group : groups) std::ranges::move(group, std::back_inserter(grouped));
  return grouped;
}

Table verdict_table(const Comparison& comparison, const ComparedRows& rows) {
  Table table;
  table.rows.resize(rows.size());
  const auto add = [&](bool wanted, const Column& column, const std::function<Cell(const ComparedResult&)>& cell) {
    if (!wanted) return;
    table.columns.push_back(column);
    for (size_t i = 0; i < rows.size(); ++i) table.rows[i].push_back(cell(*rows[i]));
  };
  const auto figure = [](std::optional<double> ComparedResult::*member, std::string (*format)(double)) {
    return [=](const ComparedResult& row) { return row.*member ? Cell{format(*(row.*member))} : unknown_cell(); };
  };
  const bool paired = comparison.baseline.has_value();
  const bool limited = std::any_of(rows.begin(), rows.end(), [](const auto* row) { return row->min || row->max; });
  add(true, {"Result", Align::left}, [](const ComparedResult& row) { return Cell{label_of(row.id, peer_of(row))}; });
  add(spans_gpus(comparison), {"GPU"}, [](const ComparedResult& row) { return Cell{gpu_of(row)}; });
  add(paired, {"Baseline"}, figure(&ComparedResult::baseline, format_number));
  add(true, {"Current"}, figure(&ComparedResult::current, format_number));
  add(true, {"", Align::left}, [](const ComparedResult& row) { return Cell{row.unit, Tone::quiet}; });
  add(paired, {"Change"}, [](const ComparedResult& row) {
    return row.change ? Cell{format_change(*row.change), tone_of(row)} : unknown_cell();
  });
  add(paired, {"Tolerance"}, figure(&ComparedResult::tolerance, format_tolerance));
  add(limited, {"Limit"}, limits_cell);
  table.rows = under_headings(comparison, rows, std::move(table.rows));
  return table;
}

std::string attempts_sentence(const ComparedResult& row) {
  const std::string first =
      row.first_attempt ? fmt::format("read {} {}", format_number(*row.first_attempt), row.unit) : "gave no figure";
  return fmt::format("It was measured {} times; the first {}.", row.attempts, first);
}

// What the table cannot show.
std::vector<Note> verdict_notes(const Comparison& comparison, const ComparedRows& rows) {
  std::vector<Note> notes;
  for (const ComparedResult* row : rows) {
    std::vector<std::string> sentences;
    const bool plain_from_table = row->verdict == Verdict::slower || row->verdict == Verdict::faster ||
                                  (row->verdict == Verdict::missing && !row->device);
    // The summary has that cause.
    if (row->gpu_shared) continue;
    if (row->cause && !row->limit_missed) {
      sentences.push_back(*row->cause + ".");
    } else if (row->reason && !plain_from_table) {
      sentences.push_back(*row->reason + ".");
    }
    if (row->attempts > 1) sentences.push_back(attempts_sentence(*row));
    if (sentences.empty()) continue;
    const std::string where = spans_gpus(comparison) ? " on GPU " + gpu_of(*row) : "";
    notes.push_back(
        {fmt::format("{}{}: {}", label_of(row->id, peer_of(*row)), where, join(sentences, " ")), Tone::quiet});
  }
  return notes;
}

Note run_note(const char* role, const ComparedRun& run) {
  const std::set<std::string> models(run.gpus.begin(), run.gpus.end());
  std::vector<std::string> facts(models.begin(), models.end());
  if (run.file) facts.insert(facts.begin(), *run.file);
  if (run.label) facts.push_back(*run.label);
  if (run.hostname) facts.push_back(*run.hostname);
  if (run.time) facts.push_back(*run.time);
  return {fmt::format("{}: {}", role, join(facts, ", ")), Tone::quiet};
}

Section differences_section(const Comparison& comparison) {
  Table table{{{"", Align::left}, {"", Align::left}}, {}};
  for (const auto& [what, baseline, current] : comparison.differences) {
    table.rows.push_back(
        {{what, Tone::quiet}, {fmt::format("{} -> {}", baseline.value_or("unknown"), current.value_or("unknown"))}});
  }
  Section section{"What differs between the runs",
                  {run_note("Baseline", comparison.baseline.value()), run_note("Current", comparison.current)},
                  {table}};
  if (table.rows.empty()) section.notes.push_back({"The GPU, host, driver, link and method are the same."});
  return section;
}

ComparedRows rows_where_notable_is(bool wanted, const Comparison& comparison) {
  ComparedRows rows = worst_first(comparison);
  std::erase_if(rows, [&](const ComparedResult* row) { return is_notable(comparison, *row) != wanted; });
  return rows;
}

std::optional<Section> unchanged_section(const Comparison& comparison, bool all) {
  const ComparedRows rows = rows_where_notable_is(false, comparison);
  if (!comparison.baseline || rows.empty()) return std::nullopt;
  return Section{format_count(rows.size(), "unchanged result"),
                 {},
                 {verdict_table(comparison, rows)},
                 verdict_notes(comparison, rows),
                 all ? Prominence::detail : Prominence::folded};
}

void add_warnings(const char* role, const ComparedRun& run, std::vector<Note>& notes) {
  for (const std::string& warning : run.warnings)
    notes.push_back({fmt::format("Warning in the {}: {}", role, warning), Tone::warning});
}

std::string summary_words(const Comparison& comparison, const ComparedResult& row) {
  if (row.gpu_shared) return "not judged (another process was using the GPU)";
  if (row.limit_missed) return "limit missed";
  return row.verdict == Verdict::host_busy ? "not judged (host busy)" : shown_verdict(comparison, row);
}

const char* outcome_words(const Comparison& comparison) {
  if (is_spoilt_by_sharing(comparison)) return "No verdict";
  if (!comparison.passed) return "Failed";
  return std::ranges::count(comparison.rows, Verdict::host_busy, &ComparedResult::verdict) > 0 ? "No failure"
                                                                                               : "Passed";
}

Tone outcome_tone(const Comparison& comparison) {
  if (!comparison.passed) return is_spoilt_by_sharing(comparison) ? Tone::warning : Tone::bad;
  return std::ranges::any_of(comparison.rows, is_undecided) || !comparison.warnings.empty() ? Tone::warning
                                                                                            : Tone::good;
}

std::vector<std::string> compared_ids(const Comparison& comparison) {
  std::vector<std::string> ids;
  std::ranges::transform(comparison.rows, std::back_inserter(ids), &ComparedResult::id);
  return ids;
}

Section verdict_section(const Comparison& comparison) {
  const ComparedRows rows = rows_where_notable_is(true, comparison);
  Section section{comparison_summary(comparison),
                  {},
                  {verdict_table(comparison, rows)},
                  verdict_notes(comparison, rows),
                  Prominence::verdict};
  section.tone = outcome_tone(comparison);
  for (const std::string& fault : comparison.faults) section.lead.push_back({fault, Tone::bad});
  for (const std::string& warning : comparison.warnings)
    section.lead.push_back(
        {with_labels(warning, compared_ids(comparison)), comparison.strict ? Tone::bad : Tone::warning});
  if (comparison.baseline) add_warnings("baseline", *comparison.baseline, section.notes);
  return section;
}

}  // namespace

std::string verdict_words(const ComparedResult& row) {
  return replace_all(std::string(name_of(row.verdict)), "_", " ") + (row.limit_missed ? ", limit missed" : "");
}

std::string describe_row(const std::string& name, const ComparedResult& row) {
  return fmt::format("{} is {}{}", name, verdict_words(row), row.reason ? ": " + *row.reason : "");
}

std::string comparison_summary(const Comparison& comparison) {
  std::vector<std::pair<std::string, size_t>> counts;
  for (const ComparedResult* row : worst_first(comparison)) {
    const std::string words = summary_words(comparison, *row);
    const auto same = std::find_if(counts.begin(), counts.end(), [&](const auto& one) { return one.first == words; });
    ++(same == counts.end() ? counts.emplace_back(words, 0) : *same).second;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size() + 2);
  if (!comparison.faults.empty()) parts.push_back(format_count(comparison.faults.size(), "fault"));
  for (const auto& [words, count] : counts) parts.push_back(fmt::format("{} {}", count, words));
  if (!comparison.warnings.empty()) parts.push_back(format_count(comparison.warnings.size(), "doubt"));
  return fmt::format("{}{}: {}", outcome_words(comparison), comparison.strict ? " (strict)" : "", join(parts, ", "));
}

std::vector<Section> saved_comparison_sections(const Comparison& comparison, bool all) {
  std::vector<Section> sections{verdict_section(comparison)};
  add_warnings("current run", comparison.current, sections.front().notes);
  if (comparison.baseline) sections.push_back(differences_section(comparison));
  if (auto unchanged = unchanged_section(comparison, all)) sections.push_back(std::move(*unchanged));
  if (all) sections.push_back(ids_section(compared_ids(comparison)));
  return sections;
}

std::vector<Section> live_comparison_sections(const Comparison& comparison, bool all) {
  std::vector<Section> sections;
  if (comparison.baseline) sections.push_back(differences_section(comparison));
  if (auto unchanged = unchanged_section(comparison, all); unchanged && all) sections.push_back(std::move(*unchanged));
  if (all) sections.push_back(ids_section(compared_ids(comparison)));
  sections.emplace_back(verdict_section(comparison)).title_last = true;
  return sections;
}

}  // namespace cudaprobe
