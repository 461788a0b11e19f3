#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

Cell trend_cell(const FigureHistory& figure) {
  if (figure.decline) return {figure.decline->is_step ? "step" : "drift", Tone::bad};
  return figure.gain ? Cell{"better", Tone::good} : Cell{};
}

Row figure_row(const FigureHistory& figure) {
  const double first = std::ranges::find_if(figure.values, &std::optional<double>::has_value)->value();
  const std::optional<double>& last = figure.values.back();
  return {{figure.label},
          {format_number(first)},
          last ? Cell{format_number(*last)} : unknown_cell(),
          {figure.unit, Tone::quiet},
          last ? Cell{format_change(*last / first - 1)} : unknown_cell(),
          trend_cell(figure)};
}

// Their own tables are not shown, so what was wrong with them would be lost.
std::optional<Note> troubled_runs_note(const RunHistory& history) {
  std::set<std::string> troubles;
  std::vector<const HistoryRun*> troubled;
  for (const HistoryRun& run : history.runs) {
    const Report& report = *run.report;
    std::set<std::string> own;
    if (report.error) own.insert(report.error->code);
    if (report.comparison && !report.comparison->passed) own.insert("a failed gate");
    for (const Result& result : report.results) {
      if (result.device == run.device->index && is_failure(result.status)) own.insert("failed cases");
    }
    for (const Finding& finding : report.findings) {
      const bool is_about_it = finding.device.value_or(run.device->index) == run.device->index;
      if (is_about_it && finding.severity != Severity::info && finding.code != finding_code::drift)
        own.insert(finding.code);
    }
    if (!own.empty()) troubled.push_back(&run);
    troubles.merge(own);
  }
  if (troubled.empty()) return std::nullopt;
  return Note{fmt::format("{} had {}, most recently {}. --all shows each run.", format_count(troubled.size(), "run"),
                          join_words({troubles.begin(), troubles.end()}, "or"), troubled.back()->name()),
              Tone::warning};
}

// The declines, and then the gains, each with the largest first.
std::vector<const FigureHistory*> changed_figures(const RunHistory& history) {
  std::vector<const FigureHistory*> changed;
  for (const FigureHistory& figure : history.figures) {
    if (figure.decline || figure.gain) changed.push_back(&figure);
  }
  std::ranges::stable_sort(changed, {}, [](const FigureHistory* figure) {
    const Decline& change = figure->decline ? *figure->decline : figure->gain.value();
    return std::pair(!figure->decline, -change.size());
  });
  return changed;
}

Note history_verdict(const RunHistory& history, const std::vector<const FigureHistory*>& changed) {
  const std::string runs = format_count(history.runs.size(), "run");
  if (changed.empty())
    return {
        fmt::format("Steady: no lasting change in {} over {}.", format_count(history.figures.size(), "figure"), runs),
        Tone::good};
  const FigureHistory& first = *changed.front();
  const Decline& change = first.decline ? *first.decline : first.gain.value();
  const auto alike = std::ranges::count_if(
      changed, [&](const FigureHistory* figure) { return figure->decline.has_value() == first.decline.has_value(); });
  return {fmt::format("{} since {}: {} by {}{}.", first.decline ? "Worse" : "Better", history.runs[change.began].name(),
                      first.label, format_percent(std::abs(change.after / change.before - 1), 0),
                      alike > 1 ? fmt::format(", and {} more", alike - 1) : ""),
          first.decline ? Tone::bad : Tone::good};
}

Note describe_runs(const RunHistory& history) {
  const HistoryRun& newest = history.runs.back();
  std::set<std::optional<std::string>> gpus;
  for (const HistoryRun& run : history.runs)
    gpus.insert(run.device->uuid ? run.device->uuid : run.report->environment.hostname);
  return {fmt::format("{} of {}, from {} to {}", format_count(history.runs.size(), "run"),
                      history.is_pooled ? format_count(gpus.size(), "GPU")
                                        : newest.device->uuid.value_or("a GPU without a UUID"),
                      history.runs.front().name(), newest.name()),
          Tone::quiet};
}

}  // namespace

HistorySections history_sections(const RunHistory& history, bool is_one_of_several, bool all) {
  const std::vector<const FigureHistory*> changed = changed_figures(history);
  Table moved{{{"", Align::left}, {"First"}, {"Last"}, {"", Align::left}, {"Change"}, {"", Align::left}}, {}};
  Table steady = moved;
  for (const FigureHistory* figure : changed) moved.rows.push_back(figure_row(*figure));
  for (const FigureHistory& figure : history.figures) {
    if (!figure.decline && !figure.gain) steady.rows.push_back(figure_row(figure));
  }
  const Note verdict = history_verdict(history, changed);
  const DeviceInfo& device = *history.runs.back().device;
  const std::string model = device.name.value_or("unknown");
  const std::string whose =
      history.is_pooled
          ? model
          : trim(fmt::format("{} GPU {}", history.runs.back().report->environment.hostname.value_or(""), device.index));
  HistorySections sections{
      .verdict = {.title = (is_one_of_several ? whose + ": " : "") + verdict.text,
                  .prominence = Prominence::verdict,
                  .tone = verdict.tone},
      .figures = {.title = history.is_pooled ? "History of " + model
                                             : fmt::format("History of GPU {}: {}", device.index, model),
                  .lead = {describe_runs(history)},
                  .tables = {changed.empty() ? steady : moved},
                  .prominence = Prominence::lead}};
  std::vector<Note>& notes = sections.figures.notes;
  for (const Finding& finding : history.findings) std::ranges::copy(finding_notes(finding), std::back_inserter(notes));
  if (history.findings.empty())
    notes.push_back({"No figure has a lasting decline beyond its scatter. A lone good or bad run is not judged."});
  if (auto note = troubled_runs_note(history)) notes.push_back(std::move(*note));
  if (!changed.empty() && !steady.rows.empty()) {
    sections.steady = {.title = format_count(steady.rows.size(), "steady figure"),
                       .tables = {steady},
                       .prominence = all ? Prominence::detail : Prominence::folded};
  }
  return sections;
}

std::vector<const Report*> reports_beside(const std::vector<RunHistory>& histories,
                                          const std::vector<Report>& reports) {
  std::set<const DeviceInfo*> covered;
  for (const RunHistory& history : histories) {
    for (const HistoryRun& run : history.runs) {
      if (run.is_summed_up && &run != &history.runs.back()) covered.insert(run.device);
    }
  }
  std::vector<const Report*> left;
  for (const Report& report : reports) {
    const auto is_covered = [&](const DeviceInfo& one) {
      return covered.contains(&one) || is_only_a_peer(report, one);
    };
    if (report.devices.empty() || !std::ranges::all_of(report.devices, is_covered)) left.push_back(&report);
  }
  return left;
}

}  // namespace cudaprobe
