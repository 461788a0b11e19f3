#include "render/layout.hpp"

#include <fmt/format.h>

#include <set>

#include "model/text.hpp"
#include "render/cells.hpp"
#include "render/comparison_sections.hpp"
#include "render/fleet_sections.hpp"
#include "render/program_sections.hpp"
#include "render/sections.hpp"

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

// Hands out each finding once: advice goes under the table that it is about, and the rest comes last.
class FindingPlacer {
 public:
  explicit FindingPlacer(const Report& report) : report_(&report) {}

  std::vector<Note> about(const ResultGroup& group) {
    return take(false, [&](const Finding& finding) {
      return finding.severity == Severity::info && finding.device == group.device && finding.subject == group.subject;
    });
  }
  std::vector<Note> rest() {
    return take(report_->devices.size() > 1, [](const Finding&) { return true; });
  }

 private:
  std::vector<Note> take(bool name_device, const std::function<bool(const Finding&)>& wanted) {
    std::vector<Note> notes;
    for (const Finding& finding : report_->findings) {
      if (!wanted(finding) || !placed_.insert(&finding).second) continue;
      Finding shown = finding;
      if (name_device && finding.device) shown.message = fmt::format("GPU {}: {}", *finding.device, finding.message);
      append(notes, finding_notes(shown));
    }
    return notes;
  }

  const Report* report_;
  std::set<const Finding*> placed_;
};

}  // namespace

std::string describe_run(const Environment& environment) {
  std::vector<std::string> facts;
  if (environment.hostname) facts.push_back(*environment.hostname);
  if (environment.time) facts.push_back(*environment.time);
  if (environment.driver_version) facts.push_back("driver " + *environment.driver_version);
  if (environment.tool_version) facts.push_back("cudaprobe " + *environment.tool_version);
  return join(facts, ", ");
}

Section error_section(const Report& report) {
  const auto& [code, message, advice] = report.error.value();
  Section section{.title = "The run ended with " + code,
                  .lead = {{describe_run(report.environment), Tone::quiet}, {message, Tone::bad}},
                  .prominence = Prominence::verdict};
  if (advice) section.notes.push_back({*advice});
  return section;
}

Document lay_out(const Report& report, const Views& views, bool all) {
  if (report.checkup) {
    Document document = views.checkup(report, all);
    if (!report.comparison) return document;
    // The checkup's own verdict, which takes the comparison's into account, stays last.
    const Document compared = comparison_sections(*report.comparison, all);
    document.insert(document.end() - 1, compared.begin(), compared.end());
    return document;
  }
  Document document;
  if (report.catalogue) document.push_back(catalogue_section(*report.catalogue));
  if (report.program && !report.program->kernels.empty()) document.push_back(kernel_list_section(*report.program, all));
  if (report.results.empty() && !report.error && !report.program) {
    for (const DeviceInfo& device : report.devices) document.push_back(device_section(device, report.environment, all));
  }

  FindingPlacer findings(report);
  std::map<std::optional<int64_t>, std::set<std::string>> probes_by_device;
  const ResultGroup* last_shown = nullptr;
  const auto groups = group_results(report.results);
  for (const ResultGroup& group : groups) {
    for (const auto& [rows, sections, lists_metrics] : views.probes.of(group.probe).tables(report, group, all)) {
      if (last_shown == nullptr || last_shown->device != group.device) {
        document.push_back(run_heading(report, find_device(report, group.device)));
      }
      last_shown = &group;
      append(document, sections);
      if (auto metrics = metrics_section(rows); metrics && lists_metrics) document.push_back(std::move(*metrics));
      if (auto notes = findings.about(rows); !notes.empty()) document.push_back({.notes = std::move(notes)});
    }
    probes_by_device[group.device].insert(group.probe);
  }
  if (report.topology) append(document, views.topology(report));
  for (const DeviceInfo& device : report.devices) {
    const bool has_summary = probes_by_device[device.index].size() > 2;
    if (has_summary) document.push_back(summary_section(report, device, headlines(report, device.index, views)));
    Section expected = expectation_section(report, device);
    if (!expected.tables.empty() || (has_summary && !expected.notes.empty())) document.push_back(std::move(expected));
  }
  if (auto notes = findings.rest(); !notes.empty()) document.push_back({.notes = std::move(notes)});
  if (auto gains = report.program ? gains_section(*report.program) : std::nullopt)
    document.push_back(std::move(*gains));
  if (report.comparison) {
    // Under a gate, the verdict is the news. The run's own tables already have the figures that did not move.
    for (Section& section : document) {
      if (!section.title.empty() && !section.tables.empty()) section.prominence = Prominence::detail;
    }
    append(document, comparison_sections(*report.comparison, all || report.results.empty()));
  }
  if (report.fleet) append(document, fleet_sections(*report.fleet, all));
  return document;
}

}  // namespace cudaprobe
