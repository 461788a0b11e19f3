#include "render/fleet_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

constexpr size_t longest_fleet_list = 50;

// In order of first appearance.
template <class Item, class KeyOf>
std::vector<std::vector<const Item*>> gather_by(const std::vector<Item>& items, const KeyOf& key_of) {
  std::vector<std::vector<const Item*>> groups;
  std::map<std::string, size_t> positions;
  for (const Item& item : items) {
    const auto [position, added] = positions.try_emplace(key_of(item), groups.size());
    (added ? groups.emplace_back() : groups[position->second]).push_back(&item);
  }
  return groups;
}

// Cuts a list short, and says so in `notes`.
template <class Item>
void keep_first(std::vector<Item>& items, size_t most, std::string_view noun, std::vector<Note>& notes) {
  if (items.size() <= most) return;
  notes.push_back({format_count(items.size() - most, fmt::format("more {}", noun)) + " under --all.", Tone::quiet});
  items.resize(most);
}

std::vector<std::vector<const Outlier*>> outliers_by_gpu(const Fleet& fleet) {
  return gather_by(fleet.outliers, [](const Outlier& outlier) {
    const Origin origin = outlier.origin.value_or(Origin{});
    return origin.uuid ? origin.host.value_or("") + *origin.uuid : describe_origin(origin);
  });
}

std::string shortfall_message(const Fleet& fleet) {
  return fmt::format("{} of the {} expected did not report{}", fleet.shortfall, fleet.expected_count.value_or(0),
                     fleet.short_hosts ? ": " + *fleet.short_hosts : "");
}

Section groups_section(const Fleet& fleet) {
  Table table{{{"Model", Align::left}, {"GPUs"}, {"Results"}, {"", Align::left}}, {}};
  for (const FleetGroup& group : fleet.groups) {
    table.rows.push_back({{group.model},
                          count_cell(group.gpus),
                          count_cell(std::ssize(group.metrics)),
                          {group.reason.value_or(""), Tone::warning}});
  }
  Section section{"GPUs by model", {}, {table}};
  if (fleet.groups.empty()) section.notes.push_back({"No report has a GPU."});
  if (fleet.repeats > 0) {
    section.notes.push_back({fmt::format("A GPU with several reports counts once, with its newest figures ({}).",
                                         format_count(fleet.repeats, "repeat")),
                             Tone::warning});
  }
  if (fleet.short_hosts && fleet.shortfall == 0) {
    section.notes.push_back(
        {fmt::format("The hosts differ in their number of GPUs: {}.", *fleet.short_hosts), Tone::warning});
  }
  for (const std::string& note : fleet.notes) section.notes.push_back({note, Tone::warning});
  return section;
}

Section medians_section(const FleetGroup& group) {
  Table table{{{"Result", Align::left}, {"GPUs"}, {"Median"}, {"Worst"}, {"", Align::left}, {"Spread"}, {"Tolerance"}},
              {}};
  for (const FleetMetric& metric : group.metrics) {
    table.rows.push_back({{label_of(metric.id)},
                          count_cell(metric.gpus),
                          {format_number(metric.median)},
                          {format_number(metric.worst)},
                          {metric.unit, Tone::quiet},
                          percent_cell(metric.spread),
                          {metric.judged ? format_tolerance(metric.tolerance) : "not judged"}});
  }
  return {"Medians of " + group.model, {}, {table}, {}, Prominence::detail};
}

Section slow_gpu_section(std::vector<const Outlier*> outliers, bool all) {
  constexpr size_t most_results = 5;
  const Origin origin = outliers.front()->origin.value_or(Origin{});
  Section section{"Outlier: " + describe_origin(origin),
                  {{fmt::format("{}, {}", origin.uuid.value_or("no UUID"), origin.model.value_or("unknown GPU"))},
                   {origin.file, Tone::quiet}}};
  section.tone = Tone::bad;
  if (!all) keep_first(outliers, most_results, "result", section.notes);
  Table table{
      {{"Result", Align::left}, {"Value"}, {"Median"}, {"", Align::left}, {"Change"}, {"Likely cause", Align::left}},
      {}};
  for (const Outlier* outlier : outliers) {
    table.rows.push_back({{label_of(outlier->id, peer_of(*outlier))},
                          {format_number(outlier->value)},
                          {format_number(outlier->median)},
                          {outlier->unit, Tone::quiet},
                          {format_change(outlier->change), Tone::bad},
                          outlier->cause ? Cell{*outlier->cause} : Cell{"not in the report", Tone::quiet}});
  }
  const auto has_other_cause = [&](const Outlier* outlier) { return outlier->cause != outliers.front()->cause; };
  if (std::ranges::none_of(outliers, has_other_cause)) {
    section.lead.push_back({fmt::format("Likely cause: {}.", table.rows.front().back().text)});
    table.columns.pop_back();
    for (Row& row : table.rows) row.pop_back();
  }
  section.tables.push_back(std::move(table));
  return section;
}

std::string host_of(const std::optional<Origin>& origin) { return origin ? origin->host.value_or(origin->file) : ""; }

// Its gravest failure in full, and the codes of the rest.
Note host_line(const std::vector<const FleetFailure*>& failures) {
  const FleetFailure& first = *failures.front();
  std::set<std::pair<std::string, std::string>> places;
  std::vector<std::string> others;
  for (const FleetFailure* failure : failures) {
    if (failure->code == first.code) {
      const Origin origin = failure->origin.value_or(Origin{});
      places.emplace(describe_origin(origin), origin.uuid.value_or(""));
    } else if (std::ranges::count(others, failure->code) == 0) {
      others.push_back(failure->code);
    }
  }
  const std::string where =
      places.size() == 1 ? places.begin()->first : fmt::format("{} ({} times)", host_of(first.origin), places.size());
  return {fmt::format("{}: {}: {}{}", where, first.code, first.message,
                      others.empty() ? "" : fmt::format(" (also {})", join(others, ", "))),
          Tone::bad};
}

std::vector<std::string> surveyed_ids(const Fleet& fleet) {
  std::vector<std::string> ids;
  for (const FleetGroup& group : fleet.groups)
    std::ranges::transform(group.metrics, std::back_inserter(ids), &FleetMetric::id);
  return ids;
}

Section failures_section(const Fleet& fleet, bool all) {
  Section section{.title = "Failures", .prominence = Prominence::lead, .tone = Tone::bad};
  auto hosts = gather_by(fleet.failed, [](const FleetFailure& failure) { return host_of(failure.origin); });
  if (!all) keep_first(hosts, longest_fleet_list, "host", section.notes);
  for (const auto& failures : hosts) {
    if (!all) {
      section.lead.push_back(host_line(failures));
      continue;
    }
    for (const FleetFailure* failure : failures) {
      const Origin origin = failure->origin.value_or(Origin{});
      section.lead.push_back(host_line({failure}));
      if (!origin.file.empty())
        section.lead.push_back({(origin.uuid ? *origin.uuid + " in " : "in ") + origin.file, Tone::quiet, true});
    }
  }
  const std::vector<std::string> ids = surveyed_ids(fleet);
  for (Note& note : section.lead) {
    if (!note.code) note.text = with_labels(std::move(note.text), ids);
  }
  return section;
}

Section busy_hosts_section(const Fleet& fleet, bool all) {
  Section section{.title = "Not judged, because the host was busy", .tone = Tone::warning};
  auto hosts = gather_by(fleet.host_busy, [](const Outlier& figure) { return host_of(figure.origin); });
  if (!all) keep_first(hosts, longest_fleet_list, "host", section.notes);
  for (const auto& figures : hosts) {
    const Outlier& worst = *figures.front();
    section.lead.push_back({fmt::format("{}: {}, the worst {} ({}), where {}.", host_of(worst.origin),
                                        format_count(figures.size(), "figure"), label_of(worst.id, peer_of(worst)),
                                        format_change(worst.change), worst.cause.value_or("no cause was saved")),
                            Tone::warning});
  }
  return section;
}

Section unreadable_section(std::vector<UnreadableFile> files, bool all) {
  Section section{.title = "Unreadable files", .prominence = Prominence::lead, .tone = Tone::bad};
  if (!all) keep_first(files, longest_fleet_list, "file", section.notes);
  for (const UnreadableFile& file : files) section.lead.push_back({file.message, Tone::bad});
  return section;
}

// A pass needs every model's speed to have been held against something.
Note fleet_outcome(const Fleet& fleet) {
  if (!fleet.passed) return {"Failed", Tone::bad};
  if (!fleet.host_busy.empty()) return {"No failure", Tone::warning};
  const bool is_judged = !fleet.groups.empty() && std::ranges::all_of(fleet.groups, &FleetGroup::judged);
  return is_judged ? Note{"Passed", Tone::good} : Note{"No failure"};
}

}  // namespace

FleetProblem problem_of(const char* code, const Outlier& figure) {
  return {
      code, figure.origin.value_or(Origin{}),
      fmt::format("{} {} against a median of {} ({}){}", format_number(figure.value), figure.unit,
                  format_number(figure.median), format_change(figure.change), figure.cause ? "; " + *figure.cause : ""),
      &figure};
}

std::vector<FleetProblem> list_problems(const Fleet& fleet) {
  std::vector<FleetProblem> problems;
  problems.reserve(fleet.outliers.size());
  for (const Outlier& outlier : fleet.outliers) problems.push_back(problem_of("outlier", outlier));
  for (const FleetFailure& failure : fleet.failed) {
    problems.push_back({failure.code, failure.origin.value_or(Origin{}), failure.message});
  }
  for (const UnreadableFile& file : fleet.unreadable)
    problems.push_back({"unreadable", {.file = file.file}, file.message});
  if (fleet.shortfall > 0) problems.push_back({"shortfall", {}, shortfall_message(fleet)});
  return problems;
}

bool has_unplaced_shortfall(const Fleet& fleet) {
  const auto is_silent = [](const FleetFailure& failure) { return failure.code == no_report_code; };
  return fleet.shortfall > 0 && !fleet.short_hosts && std::ranges::none_of(fleet.failed, is_silent);
}

std::string describe_origin(const Origin& origin) {
  std::vector<std::string> parts{origin.host.value_or(origin.file)};
  if (origin.rank) parts.push_back(fmt::format("rank {}", *origin.rank));
  if (origin.device) parts.push_back(fmt::format("GPU {}", *origin.device));
  return join(parts, " ");
}

std::string fleet_summary(const Fleet& fleet) {
  std::vector<std::string> parts;
  const auto count = [&](size_t number, std::string_view noun) {
    if (number > 0) parts.push_back(format_count(number, noun));
  };
  count(outliers_by_gpu(fleet).size(), "slow GPU");
  const size_t hosts = gather_by(fleet.failed, [](const FleetFailure& one) { return host_of(one.origin); }).size();
  if (hosts > 0) parts.push_back("failures on " + format_count(hosts, "host"));
  count(fleet.unreadable.size(), "unreadable file");
  if (fleet.shortfall > 0) parts.push_back(shortfall_message(fleet));
  const auto& groups = fleet.groups;
  const auto judged = std::count_if(groups.begin(), groups.end(), [](const FleetGroup& one) { return one.judged; });
  if (parts.empty() && judged > 0) parts.emplace_back("no outliers or failures");
  if (!fleet.host_busy.empty())
    parts.push_back(format_count(fleet.host_busy.size(), "figure") + " not judged (host busy)");
  if (std::ranges::all_of(groups, [](const FleetGroup& one) { return one.metrics.empty(); })) {
    parts.emplace_back("no speed was measured");
  } else if (judged < std::ssize(groups)) {
    parts.push_back(format_count(groups.size() - judged, "model") + " not judged");
  }
  return fmt::format("{}: {} ({})", fleet_outcome(fleet).text, join(parts, ", "),
                     format_count(fleet.reports, "report"));
}

std::vector<Section> fleet_sections(const Fleet& fleet, bool all) {
  std::vector<Section> sections;
  if (!fleet.failed.empty()) sections.push_back(failures_section(fleet, all));
  if (!fleet.unreadable.empty()) sections.push_back(unreadable_section(fleet.unreadable, all));
  auto slow_gpus = outliers_by_gpu(fleet);
  Section cut;
  if (!all) keep_first(slow_gpus, longest_fleet_list, "slow GPU", cut.notes);
  for (const auto& outliers : slow_gpus) sections.push_back(slow_gpu_section(outliers, all));
  sections.push_back(std::move(cut));
  if (!fleet.host_busy.empty()) sections.push_back(busy_hosts_section(fleet, all));
  sections.push_back(groups_section(fleet));
  for (const FleetGroup& group : fleet.groups) {
    if (all && !group.metrics.empty()) sections.push_back(medians_section(group));
  }
  if (const auto ids = surveyed_ids(fleet); all && !ids.empty()) sections.push_back(ids_section(ids));
  sections.push_back(closing_verdict({fleet_summary(fleet), fleet_outcome(fleet).tone}));
  std::vector<Note>& notes = sections.back().notes;
  if (fleet.hosts_to_drain) notes = {{"Hosts to drain:"}, {*fleet.hosts_to_drain, Tone::plain, true}};
  if (has_unplaced_shortfall(fleet)) {
    notes.push_back({"--expect-hosts names the hosts that left no report."});
  }
  return sections;
}

}  // namespace cudaprobe
