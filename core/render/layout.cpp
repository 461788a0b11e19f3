#include "render/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/comparison_sections.hpp"
#include "render/finding_placer.hpp"
#include "render/fleet_sections.hpp"
#include "render/parts/cells.hpp"
#include "render/profile_sections.hpp"
#include "render/sections.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Section run_heading(const Report& report, const DeviceInfo* device) {
  return {device == nullptr ? "" : fmt::format("GPU {}: {}", device->index, device->name.value_or("unknown")),
          {{describe_run(report.environment), Tone::quiet}}};
}

Section catalogue_section(const KernelCatalogue& catalogue) {
  Table table{{{"", Align::left}, {"", Align::left}}, {}};
  for (const KernelDescription& kernel : catalogue.kernels) table.rows.push_back({{kernel.name}, {kernel.description}});
  return {"Built-in kernels", {}, {table}, {}};
}

// A run of this many probes on a GPU is about the GPU, and no longer about each probe.
bool has_summary(const std::vector<ResultGroup>& groups, std::optional<int64_t> device) {
  return std::ranges::count(groups, device, &ResultGroup::device) > 2;
}

// The legend goes under the last table that has a mark, or else under the last of all.
void add_legend(Document& sections, const std::vector<const Result*>& shown) {
  Section* place = nullptr;
  std::string marks;
  for (Section& section : sections) {
    const std::string own = marks_in(section.tables);
    if (!section.tables.empty() && (!own.empty() || marks.empty())) place = &section;
    marks += own;
  }
  const auto legend = explain_marks(shown, marks);
  if (legend && place != nullptr) place->notes.insert(place->notes.begin(), *legend);
}

Document probe_tables(const Report& report, const std::vector<ResultGroup>& groups, const Views& views, bool all,
                      FindingPlacer& findings) {
  Document document;
  std::vector<const Result*> shown;
  const ResultGroup* last_shown = nullptr;
  for (const ResultGroup& group : groups) {
    for (const auto& [rows, sections, lists_metrics] : views.probes.of(group.probe).tables(report, group, all)) {
      if (last_shown == nullptr || last_shown->device != group.device) {
        document.push_back(run_heading(report, find_device(report, group.device)));
      }
      if (last_shown != &group) append(shown, group.results);
      last_shown = &group;
      append(document, sections);
      if (auto metrics = metrics_section(rows); metrics && lists_metrics) document.push_back(std::move(*metrics));
      if (auto notes = findings.about(rows); !notes.empty()) document.push_back({.notes = std::move(notes)});
    }
  }
  add_legend(document, shown);
  return document;
}

// In place of the probes' tables, so it has what only those would show.
void complete_summary(const Report& report, const Views& views, Document& summary) {
  std::vector<const Result*> shown;
  for (const DeviceInfo& device : report.devices) {
    for (const Headline& line : headlines(report, device.index, views)) shown.push_back(line.result);
  }
  std::vector<const Result*> every;
  every.reserve(report.results.size());
  for (const Result& result : report.results) every.push_back(&result);
  add_legend(summary, shown);
  Section& section = summary.front();
  section.lead.insert(section.lead.begin(), {describe_run(report.environment), Tone::quiet});
  append(section.notes, explain_statuses(every, [&](const Result& result) {
           const std::string label = result_label(result);
           return report.devices.size() > 1 && result.device ? fmt::format("{} on GPU {}", label, *result.device)
                                                             : label;
         }));
  section.notes.push_back({"--all adds the tables. In a live run, it also measures more cases.", Tone::quiet});
}

Document result_sections(const Report& report, const Views& views, Extent extent, FindingPlacer& findings) {
  const auto groups = group_results(report.results);
  std::vector<const DeviceInfo*> gpus;
  for (const DeviceInfo& device : report.devices) {
    if (!is_only_a_peer(report, device)) gpus.push_back(&device);
  }
  const bool is_summed_up =
      std::ranges::any_of(gpus, [&](const DeviceInfo* gpu) { return has_summary(groups, gpu->index); });
  const bool is_brief = is_summed_up && extent == Extent::summary;
  Document document;
  if (!is_brief) {
    document = probe_tables(report, groups, views, extent == Extent::all, findings);
    if (report.topology) append(document, views.topology(report));
  }
  if (!is_brief || gpus.size() == 1) {
    for (const DeviceInfo* gpu : gpus) {
      const bool is_summed = has_summary(groups, gpu->index);
      if (is_summed) document.push_back(summary_section(*gpu, headlines(report, gpu->index, views)));
      Section expected = expectation_section(report, *gpu, views, extent == Extent::all);
      if (!expected.tables.empty() || (is_summed && !expected.notes.empty())) document.push_back(std::move(expected));
    }
  }
  // A topology's own tables already set the GPUs side by side, and a page has this one at its top.
  if (gpus.size() > 1 && !groups.empty() && (is_summed_up || !report.topology) && extent != Extent::tables) {
    document.push_back(overview_section({&report}, views.survey({&report}), views));
  }
  if (!is_brief) return document;
  complete_summary(report, views, document);
  // Several GPUs would each have much the same.
  if (auto advice = findings.advice_for_gpus(); gpus.size() == 1) document.push_back({.notes = std::move(advice)});
  return document;
}

// The last is the weightiest: a gate's outweighs its profile's.
Document with_one_verdict(Document document) {
  Section* earlier = nullptr;
  for (Section& section : document) {
    if (section.prominence != Prominence::verdict) continue;
    if (earlier != nullptr) earlier->prominence = Prominence::lead;
    earlier = &section;
  }
  return document;
}

}  // namespace

std::string describe_run(const Environment& environment) {
  std::vector<std::string> facts;
  if (environment.label) facts.push_back(*environment.label);
  if (environment.hostname) facts.push_back(*environment.hostname);
  if (environment.time) facts.push_back(*environment.time);
  if (environment.driver_version) facts.push_back("driver " + *environment.driver_version);
  if (environment.tool_version) facts.push_back("cudaprobe " + *environment.tool_version);
  return join(facts, ", ");
}

Section error_section(const Report& report) {
  const auto& [code, message, advice, holder] = report.error.value();
  Section section{.lead = {{describe_run(report.environment), Tone::quiet}, {message, Tone::bad}},
                  .prominence = Prominence::lead};
  if (advice) section.notes.push_back({*advice});
  return section;
}

Document lay_out(const Report& report, const Views& views, Extent extent) {
  const bool all = extent == Extent::all;
  if (report.checkup) {
    Document document = views.checkup(report, views, all);
    if (!report.comparison) return document;
    // The checkup's own verdict, which takes the comparison's into account, stays last.
    const Document compared = live_comparison_sections(*report.comparison, all);
    document.insert(document.end() - 1, compared.begin(), compared.end());
    return with_one_verdict(std::move(document));
  }
  Document document;
  if (report.profile) document = profile_sections(*report.profile, extent);
  if (report.catalogue) document.push_back(catalogue_section(*report.catalogue));
  if (report.program && !report.program->kernels.empty()) document.push_back(kernel_list_section(*report.program, all));
  if (report.results.empty() && !report.error && !report.program && !report.profile) {
    for (const DeviceInfo& device : report.devices) document.push_back(device_section(device, report.environment, all));
  }

  FindingPlacer findings(report);
  append(document, result_sections(report, views, extent, findings));
  if (auto notes = findings.rest(); !notes.empty()) document.push_back({.notes = std::move(notes)});
  if (auto gains = report.program ? gains_section(*report.program) : std::nullopt)
    document.push_back(std::move(*gains));
  if (report.comparison) {
    // Under a gate, the verdict is the news. The run's own tables already have the figures that did not move.
    for (Section& section : document) {
      if (!section.title.empty() && !section.tables.empty()) section.prominence = Prominence::detail;
    }
    const auto sections = report.results.empty() ? saved_comparison_sections : live_comparison_sections;
    append(document, sections(*report.comparison, all));
  }
  if (report.fleet) append(document, fleet_sections(*report.fleet, all));
  if (!report.comparison && !report.fleet) {
    const auto verdict = report.profile ? failure_verdict(report) : judge_report(report, views);
    if (verdict) document.push_back(closing_verdict(*verdict));
  }
  return with_one_verdict(std::move(document));
}

Tone name_verdict(Document& document, const std::string& name) {
  const auto verdict = std::ranges::find(document, Prominence::verdict, &Section::prominence);
  if (verdict == document.end()) return Tone::plain;
  if (!name.empty()) verdict->title.insert(0, name + ": ");
  verdict->prominence = Prominence::lead;
  return verdict->tone;
}

}  // namespace cudaprobe
