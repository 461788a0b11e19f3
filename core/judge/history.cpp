#include "judge/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "judge/trend.hpp"

namespace cudaprobe {
namespace {

struct TracedFigure {
  FigureHistory history;
  Better better;
  MetricKind kind;
};

std::optional<Decline> decline_of(const TracedFigure& figure, Better better, bool is_pooled) {
  std::vector<double> values;
  std::vector<size_t> runs;
  for (size_t run = 0; run < figure.history.values.size(); ++run) {
    if (!figure.history.values[run]) continue;
    values.push_back(*figure.history.values[run]);
    runs.push_back(run);
  }
  auto decline = find_decline(values, better, figure.kind.same_gpu);
  if (decline && is_pooled && !is_beyond(worsening(decline->before, decline->after, better), figure.kind.other_gpu)) {
    // Healthy hosts differ by this much, and a pool may draw a few slow ones in a row.
    constexpr ptrdiff_t runs_beyond_chance = 8;
    const auto is_low = [&](double value) {
      return is_beyond(worsening(decline->before, value, better), figure.kind.same_gpu / 2);
    };
    if (std::ssize(values) < runs_beyond_chance ||
        !std::all_of(values.end() - runs_beyond_chance, values.end(), is_low))
      return std::nullopt;
  }
  if (decline) decline->began = runs.at(decline->began);
  return decline;
}

// A run that shares no figure with enough others, such as one sweep among benches, is no part of the history.
void keep_runs_with_common_figures(std::vector<HistoryRun>& runs, const HeadlinesOf& headlines_of) {
  std::map<std::string, size_t> runs_with;
  std::vector<std::vector<Headline>> figures;
  for (const HistoryRun& run : runs) {
    for (const Headline& line : figures.emplace_back(headlines_of(*run.report, run.device->index)))
      ++runs_with[line.key()];
  }
  const auto is_common = [&](const Headline& line) { return runs_with[line.key()] >= fewest_runs_of_a_history; };
  std::vector<HistoryRun> kept;
  for (size_t run = 0; run < runs.size(); ++run) {
    if (std::ranges::none_of(figures[run], is_common)) continue;
    kept.push_back({runs[run].report, runs[run].device, std::ranges::all_of(figures[run], is_common)});
  }
  runs = std::move(kept);
}

std::vector<FigureHistory> trace_figures(const std::vector<HistoryRun>& runs, bool is_pooled, const Criteria& criteria,
                                         const HeadlinesOf& headlines_of) {
  std::vector<TracedFigure> traced;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  for (size_t run = 0; run < runs.size(); ++run) {
    const Report& report = *runs[run].report;
    for (const Headline& line : headlines_of(report, runs[run].device->index)) {
      const Result& result = *line.result;
      if (result.value <= 0) continue;
      const auto [position, is_new] = positions.try_emplace({line.key(), result.unit}, traced.size());
      if (is_new) {
        traced.push_back({{line.label, result.unit, std::vector<std::optional<double>>(runs.size())},
                          result.better,
                          criteria.of(result.probe).tolerance(report, result)});
      }
      traced[position->second].history.values[run] = result.value;
    }
  }
  std::vector<FigureHistory> figures;
  for (TracedFigure& figure : traced) {
    const size_t missing = std::ranges::count(figure.history.values, std::optional<double>());
    if (runs.size() - missing < fewest_runs_of_a_history) continue;
    figure.history.decline = decline_of(figure, figure.better, is_pooled);
    const Better reversed = figure.better == Better::higher ? Better::lower : Better::higher;
    if (!figure.history.decline) figure.history.gain = decline_of(figure, reversed, is_pooled);
    figures.push_back(std::move(figure.history));
  }
  return figures;
}

std::string what_changed_at(const std::vector<HistoryRun>& runs, size_t run) {
  std::string sentences;
  for (const auto& [what, field] : {std::pair{"driver", &Environment::driver_version},
                                    {"version of cudaprobe", &Environment::tool_version},
                                    {"operating system", &Environment::os}}) {
    const Environment::Text& before = runs.at(run - 1).report->environment.*field;
    const Environment::Text& after = runs.at(run).report->environment.*field;
    if (before && after && before != after)
      sentences += fmt::format(" The {} changed there, from {} to {}.", what, *before, *after);
  }
  return sentences;
}

// Figures that declined together have one cause, and so one finding.
std::vector<Finding> name_declines(const RunHistory& history) {
  std::map<std::pair<size_t, bool>, std::vector<const FigureHistory*>> events;
  for (const FigureHistory& figure : history.figures) {
    if (figure.decline) events[{figure.decline->began, figure.decline->is_step}].push_back(&figure);
  }
  // Scatter blurs the start of a drift.
  constexpr size_t blurred_runs = 3;
  for (auto& [event, figures] : events) {
    for (size_t later = event.first + 1; !event.second && later <= event.first + blurred_runs; ++later) {
      if (auto same = events.extract({later, false})) std::ranges::move(same.mapped(), std::back_inserter(figures));
    }
  }
  std::vector<Finding> findings;
  for (const auto& [event, figures] : events) {
    const auto [began, is_step] = event;
    const FigureHistory& first = **std::ranges::max_element(
        figures, {}, [](const FigureHistory* figure) { return figure->decline.value().size(); });
    const Decline& decline = first.decline.value();
    findings.push_back(
        {finding_code::drift, Severity::warning,
         fmt::format("A {} began at {} (run {} of {}). {} went from {} to {} {} ({}){}.{}", is_step ? "step" : "drift",
                     history.runs[began].name(), began + 1, history.runs.size(), first.label,
                     format_number(decline.before), format_number(decline.after), first.unit,
                     format_change(decline.after / decline.before - 1),
                     figures.size() > 1 ? ", with " + format_count(figures.size() - 1, "other figure") : "",
                     what_changed_at(history.runs, began)),
         is_step ? "'cudaprobe compare' on that run and the one before shows what else differs."
                 : "Each run may pass beside the one before. Gate against a fixed baseline.",
         history.runs.back().device->index});
  }
  return findings;
}

std::string gpu_of(const HistoryRun& run) {
  return run.device->uuid.value_or(
      fmt::format("{} {}", run.report->environment.hostname.value_or(""), run.device->index));
}

// In order of first appearance.
std::vector<std::vector<HistoryRun>> group_runs(const std::vector<HistoryRun>& runs,
                                                std::string (*key_of_run)(const HistoryRun&)) {
  std::vector<std::vector<HistoryRun>> groups;
  std::map<std::string, size_t> positions;
  for (const HistoryRun& run : runs) {
    const auto [position, is_new] = positions.try_emplace(key_of_run(run), groups.size());
    (is_new ? groups.emplace_back() : groups[position->second]).push_back(run);
  }
  return groups;
}

// Runs that follow each other and keep changing GPU. The GPUs of a node or a cluster are measured at one time.
bool is_pool(const std::vector<HistoryRun>& runs) {
  constexpr size_t fewest_pooled_runs = 10;
  constexpr size_t fewest_changes = 4;
  constexpr double shortest_usual_gap_seconds = 60;
  if (runs.size() < fewest_pooled_runs) return false;
  std::set<const Report*> reports{runs.front().report};
  std::vector<double> gaps;
  size_t changes = 0;
  for (size_t run = 1; run < runs.size(); ++run) {
    const auto before = unix_seconds(runs[run - 1].report->environment.time.value_or(""));
    const auto now = unix_seconds(runs[run].report->environment.time.value_or(""));
    if (!before || !now || !reports.insert(runs[run].report).second) return false;
    gaps.push_back(*now - *before);
    if (gpu_of(runs[run]) != gpu_of(runs[run - 1])) ++changes;
  }
  return changes >= fewest_changes && median(std::move(gaps)) >= shortest_usual_gap_seconds;
}

RunHistory trace_history(std::vector<HistoryRun> runs, bool is_pooled, const Criteria& criteria,
                         const HeadlinesOf& headlines_of) {
  if (runs.size() < fewest_runs_of_a_history) return {};
  RunHistory history{.runs = std::move(runs), .is_pooled = is_pooled};
  keep_runs_with_common_figures(history.runs, headlines_of);
  history.figures = trace_figures(history.runs, is_pooled, criteria, headlines_of);
  history.findings = name_declines(history);
  return history;
}

// One runner's decline can be lost among the others.
bool adds_a_decline(const RunHistory& own, const RunHistory& pool) {
  return std::ranges::any_of(own.figures, [&](const FigureHistory& figure) {
    const auto shared = std::ranges::find(pool.figures, figure.label, &FigureHistory::label);
    return figure.decline && (shared == pool.figures.end() || !shared->decline);
  });
}

}  // namespace

std::string HistoryRun::name() const {
  constexpr size_t shortest_whole_hash = 40;
  constexpr size_t short_hash = 8;
  const std::string name = report->environment.label.value_or(report->environment.time.value_or(report->file));
  const bool is_hash =
      name.size() >= shortest_whole_hash && name.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? name.substr(0, short_hash) : name;
}

std::vector<RunHistory> trace_histories(const std::vector<Report>& reports, const Criteria& criteria,
                                        const HeadlinesOf& headlines_of) {
  std::vector<HistoryRun> all;
  for (const Report& report : reports) {
    for (const DeviceInfo& device : report.devices) {
      if (!is_only_a_peer(report, device)) all.push_back({&report, &device});
    }
  }
  std::ranges::stable_sort(all, {}, [](const HistoryRun& run) { return run.report->environment.time; });
  std::vector<RunHistory> histories;
  for (const auto& model : group_runs(all, [](const HistoryRun& run) { return run.device->name.value_or(""); })) {
    const RunHistory pool =
        is_pool(model) ? trace_history(model, /*is_pooled=*/true, criteria, headlines_of) : RunHistory{};
    if (!pool.figures.empty()) histories.push_back(pool);
    for (auto& runs : group_runs(model, gpu_of)) {
      RunHistory own = trace_history(std::move(runs), /*is_pooled=*/false, criteria, headlines_of);
      if (pool.figures.empty() ? !own.figures.empty() : adds_a_decline(own, pool)) histories.push_back(std::move(own));
    }
  }
  std::ranges::stable_partition(histories, [](const RunHistory& history) { return !history.findings.empty(); });
  return histories;
}

}  // namespace cudaprobe
