#include "render/html/page_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "model/labels.hpp"
#include "render/comparison_sections.hpp"

namespace cudaprobe {
namespace {

Pen verdict_pen(const ComparedResult& row) {
  if (is_undecided(row)) return orange_pen;
  if (!row.passed) return red_pen;
  return row.verdict == Verdict::faster ? green_pen : grey_pen;
}

// Runs with labels, such as commits, are evenly spaced. So are those whose times tell nothing.
std::vector<double> places_of(const std::vector<HistoryRun>& runs) {
  std::vector<double> times;
  std::vector<double> steps;
  for (const HistoryRun& run : runs) {
    const Environment& environment = run.report->environment;
    if (const auto time = unix_seconds(environment.time.value_or("")); time && !environment.label)
      times.push_back(*time);
    steps.push_back(static_cast<double>(steps.size()));
  }
  return times.size() == runs.size() && times.front() < times.back() ? times : steps;
}

// Two whole times do not fit under one chart.
std::string tick_name(const HistoryRun& run, const HistoryRun& other_end) {
  constexpr size_t date_length = 10;
  std::string name = run.name();
  if (run.report->environment.label || !unix_seconds(name)) return name;
  const std::string date = name.substr(0, date_length);
  return other_end.name().starts_with(date) ? name.substr(std::min(name.size(), date_length + 1)) : date;
}

}  // namespace

std::optional<Chart> plot_changes(const Comparison& comparison) {
  std::vector<const ComparedResult*> rows;
  for (const ComparedResult& row : comparison.rows) {
    if (row.change && std::isfinite(*row.change) && *row.change != 0) rows.push_back(&row);
  }
  if (rows.size() < 2) return std::nullopt;
  std::ranges::stable_sort(rows, {}, [](const ComparedResult* row) {
    constexpr double least_tolerance = 1e-3;
    return std::tuple(row->passed, row->verdict == Verdict::same,
                      -std::abs(*row->change) / std::max(least_tolerance, row->tolerance.value_or(0)));
  });
  std::string note = "Left is worse and right is better.";
  constexpr size_t most_bars = 12;
  if (rows.size() > most_bars) {
    note += fmt::format(" These are the {} largest of {} changes, by their tolerances.", most_bars, rows.size());
    rows.resize(most_bars);
  }
  BarPlot plot{.is_signed = true};
  for (const ComparedResult* row : rows) {
    const std::string gpu =
        comparison.current.gpus.size() > 1 && row->device ? fmt::format(" on GPU {}", *row->device) : "";
    const double gain = row->unit.ends_with("/s") ? *row->change : -*row->change;
    plot.groups.push_back({label_of(row->id, peer_of(*row)) + gpu,
                           {{verdict_words(*row), verdict_pen(*row), gain,
                             format_percent(std::abs(gain)) + (gain < 0 ? " worse" : " better")}}});
  }
  return Chart{"Changes from the baseline", plot, note};
}

std::vector<Chart> plot_history(const RunHistory& history, bool changed) {
  const std::vector<HistoryRun>& runs = history.runs;
  const std::vector<double> places = places_of(runs);
  const Axis across{.named_ticks = {{places.front(), tick_name(runs.front(), runs.back())},
                                    {places.back(), tick_name(runs.back(), runs.front())}}};
  std::vector<Chart> charts;
  for (const FigureHistory& figure : history.figures) {
    const std::optional<Decline>& change = figure.decline ? figure.decline : figure.gain;
    if (change.has_value() != changed) continue;
    constexpr size_t most_dots = 100;
    Series series{.pen = figure.decline ? red_pen
                         : figure.gain  ? green_pen
                                        : Pen{},
                  .trace = runs.size() > most_dots ? Trace::line : Trace::line_and_dots};
    for (size_t run = 0; run < runs.size(); ++run) {
      if (const auto value = figure.values[run])
        series.points.push_back(
            {places[run], *value, fmt::format("{}: {} {}", runs[run].name(), format_number(*value), figure.unit)});
    }
    XyPlot plot{.x = across, .y = {figure.unit}, .series = {series}, .is_over_time = true};
    std::string note;
    if (change) {
      plot.vertical_guides.push_back({places[change->began], ""});
      note = fmt::format("A {} from {}", change->is_step ? "step" : "drift", runs[change->began].name());
    }
    charts.push_back({figure.label, plot, note});
  }
  return charts;
}

}  // namespace cudaprobe
