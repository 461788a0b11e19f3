#include "render/html/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/charts/plots.hpp"
#include "render/html/page_parts.hpp"
#include "render/html/style.hpp"
#include "render/layout.hpp"
#include "render/parts/cells.hpp"
#include "render/parts/markup.hpp"
#include "render/sections.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

std::string page_title(const std::vector<Report>& reports) {
  std::set<std::string> models;
  for (const Report& report : reports) {
    for (const DeviceInfo& device : report.devices) models.insert(device.name.value_or("unknown GPU"));
  }
  constexpr size_t most_named = 3;
  if (models.size() > most_named) return format_count(models.size(), "GPU model");
  const Report& first = reports.front();
  const auto& command = first.profile   ? first.profile->command
                        : first.program ? first.program->command
                                        : std::vector<std::string>{};
  const std::string program = reports.size() == 1 && !command.empty()
                                  ? std::filesystem::path(command.front()).filename().string() + " on "
                                  : "";
  if (!models.empty()) return program + join_words({models.begin(), models.end()});
  return "cudaprobe " + reports.front().environment.command.value_or("report");
}

std::string run_line(const PlottedRun& run) {
  const DeviceInfo* const device = find_device(*run.report, run.device);
  const std::string facts = describe_run(run.report->environment);
  if (run.label.empty()) return html_notes({{facts, Tone::quiet}});
  const std::string model = device != nullptr && device->name ? *device->name + ", " : "";
  return fmt::format("<p class=\"quiet\">{}{}</p>\n", draw_swatch(run.pen),
                     escape_markup(run.label + ": " + model + facts));
}

// The run's findings, and the cases that the plots lack because they failed. Those about a whole machine go with its
// first GPU.
std::vector<Finding> findings_of(const PlottedRun& run, bool leads_report) {
  std::vector<Finding> findings;
  std::vector<const Result*> failed;
  for (const Result& result : run.report->results) {
    if (result.device == run.device && is_failure(result.status)) failed.push_back(&result);
  }
  for (const Note& note : explain_statuses(failed, result_label)) {
    findings.push_back({.severity = Severity::error, .message = note.text, .device = run.device});
  }
  const bool has_many_probes = group_results(run.report->results).size() > 1;
  for (const Finding& finding : run.report->findings) {
    if (finding.device ? finding.device == run.device : leads_report)
      findings.push_back(has_many_probes ? with_subject(finding) : finding);
  }
  for (Finding& finding : findings) {
    const bool spans_gpus = !finding.device && run.report->devices.size() > 1;
    const std::string& label = spans_gpus ? run.report->file : run.label;
    if (!label.empty()) finding.message = fmt::format("[{}] {}", label, finding.message);
  }
  return findings;
}

// Whether the figures are good is news too, so it is not left to the folded tables.
std::string expectation_tables(const std::vector<PlottedRun>& runs, const Views& views) {
  const DeviceInfo* const device = runs.size() == 1 ? find_device(*runs.front().report, runs.front().device) : nullptr;
  if (device == nullptr) return "";
  const Section section = expectation_section(*runs.front().report, *device, views, /*all=*/false);
  return section.tables.empty() ? "" : html_section(section);
}

std::string findings_list(const std::vector<PlottedRun>& runs) {
  std::vector<Finding> findings;
  for (const PlottedRun& run : runs) {
    for (Finding& finding : findings_of(run, &run == runs.data() || (&run - 1)->report != run.report)) {
      // Each run's advice would push the plots far down. It stays with that run's tables.
      if (runs.size() == 1 || finding.severity != Severity::info) findings.push_back(std::move(finding));
    }
  }
  if (findings.empty()) return "";
  std::stable_sort(findings.begin(), findings.end(),
                   [](const auto& a, const auto& b) { return a.severity > b.severity; });
  std::string html = "<h2>Findings</h2>\n<div class=\"card findings\">\n";
  for (const Finding& finding : findings) html += fmt::format("<div>{}</div>\n", html_notes(finding_notes(finding)));
  return html + "</div>\n";
}

std::string plot_grid(const std::string& title, const std::vector<Chart>& charts) {
  std::string figures;
  for (const Chart& chart : charts) figures += draw_chart(chart);
  if (figures.empty()) return "";
  return fmt::format("{}<div class=\"plots\">\n{}</div>\n", title.empty() ? "" : "<h2>" + title + "</h2>\n", figures);
}

std::string lone_plot(const std::optional<Chart>& chart) {
  return chart ? fmt::format("<div class=\"lone\">\n{}</div>\n", draw_chart(*chart)) : "";
}

std::string legend_of(const std::vector<PlottedRun>& runs) {
  std::vector<const Result*> measured;
  std::string marks;
  for (const PlottedRun& run : runs) {
    for (const Result& result : run.report->results) {
      if (result.device != run.device || !is_measured(result)) continue;
      measured.push_back(&result);
      marks += value_cell(result).marks;
    }
  }
  const auto legend = explain_marks(measured, marks);
  return legend ? html_notes({*legend}) : "";
}

// A few runs each have their colour and their figures.
std::string overlaid_runs(const std::vector<PlottedRun>& runs, const Views& views, const std::string& sources) {
  return headline_cards(runs, views) + legend_of(runs) + findings_list(runs) + sources +
         expectation_tables(runs, views) + plot_grid("Plots", plot_results(runs, views));
}

// Many have a row each, and distributions in place of bars.
std::string surveyed_runs(const std::vector<const Report*>& reports, const std::vector<PlottedRun>& runs,
                          const Fleet& survey, const Views& views) {
  const std::vector<Chart> distributions = plot_distributions(survey);
  // There are no more colours than this.
  constexpr size_t most_overlaid = 8;
  std::vector<Chart> charts =
      reports.size() == 1 || runs.size() <= most_overlaid ? plot_results(runs, views) : std::vector<Chart>{};
  std::erase_if(charts, [&](const Chart& chart) {
    if (std::holds_alternative<BarPlot>(chart.plot)) return !distributions.empty();
    return std::holds_alternative<XyPlot>(chart.plot) && runs.size() > most_overlaid;
  });
  const bool has_own_table = reports.front()->checkup && reports.size() == 1;
  return lone_plot(reports.size() > 1 ? plot_nodes(survey) : std::nullopt) +
         (has_own_table ? "" : html_section(overview_section(reports, survey, views))) + legend_of(runs) +
         findings_list(runs) + plot_grid("Distributions", distributions) + plot_grid("Plots", charts);
}

bool needs_a_survey(const std::vector<PlottedRun>& runs) {
  const auto is_same_report = [](const PlottedRun& one, const PlottedRun& next) { return one.report == next.report; };
  if (std::ranges::adjacent_find(runs, is_same_report) != runs.end()) return true;
  std::set<std::string> gpus;
  for (const PlottedRun& run : runs) {
    const DeviceInfo* const device = find_device(*run.report, run.device);
    gpus.insert(device != nullptr && device->uuid ? *device->uuid : run.label);
  }
  constexpr size_t most_side_by_side = 4;
  return runs.size() > most_side_by_side && gpus.size() > 1;
}

struct PageParts {
  std::string verdict;
  std::string leads;
  std::string sources;
  std::string tables;
  std::vector<Tone> tones;  // of the verdicts, where there are several reports
};

// The tables of one or two probes, or of a checkup, are what its reader came for.
bool opens_tables(const Report& report) {
  return !report.comparison && report.devices.size() == 1 &&
         (report.checkup || group_results(report.results).size() <= 2);
}

// Of many runs, those with nothing wrong would push the others out of sight.
bool is_quiet_verdict(const Section& section) {
  return section.title_last && section.tables.empty() && section.tone <= Tone::good;
}

void add_report(const Report& report, bool is_one_of_several, const Views& views, bool all, PageParts& page) {
  const bool is_named = is_one_of_several && !report.file.empty();
  Document document = lay_out(report, views, all ? Extent::all : Extent::tables);
  if (report.error) {
    const auto verdict = std::ranges::find(document, Prominence::verdict, &Section::prominence);
    document.insert(verdict == document.end() ? verdict : verdict + 1, error_section(report));
  }
  for (Section& section : document) {
    if (is_named && section.prominence == Prominence::lead && !section.title.empty())
      section.title.insert(0, report.file + ": ");
  }
  if (is_one_of_several) page.tones.push_back(name_verdict(document, report.file));
  std::string own;
  std::string figures = report.profile ? profile_figures(*report.profile) : "";
  for (const Section& section : document) {
    if (section.prominence == Prominence::verdict) {
      page.verdict += html_section(section);
    } else if (section.prominence == Prominence::lead && !is_quiet_verdict(section)) {
      // The timelines go before a profile's first table.
      if (!section.tables.empty()) page.leads += std::exchange(figures, "");
      page.leads += html_section(section);
    } else if (section.page_only && !is_one_of_several) {
      page.sources += html_section(section);
    } else {
      own += html_section(section);
    }
  }
  page.leads += figures;
  if (report.comparison) page.leads += lone_plot(plot_changes(*report.comparison));
  if (report.fleet) {
    page.leads += lone_plot(plot_nodes(*report.fleet));
    own += plot_grid("Distributions", plot_distributions(*report.fleet));
  }
  page.tables += report.results.empty() || own.empty()
                     ? own
                     : fmt::format("<details{}><summary>{}</summary>\n{}</details>\n",
                                   !is_one_of_several && opens_tables(report) ? " open" : "",
                                   escape_markup(is_named ? "Tables of " + report.file : "Tables"), own);
}

std::string history_html(const RunHistory& history, bool is_one_of_several, bool all) {
  const auto [verdict, figures, steady] = history_sections(history, is_one_of_several, all);
  return html_section(verdict) + html_section(figures) + plot_grid("", plot_history(history, /*changed=*/true)) +
         html_section(steady, plot_grid("", plot_history(history, /*changed=*/false)));
}

std::string page_body(const std::vector<Report>& reports, const Views& views, bool all) {
  const std::vector<RunHistory> histories = views.histories(reports);
  std::string body;
  for (const RunHistory& history : histories) body += history_html(history, histories.size() > 1, all);
  const std::vector<const Report*> shown = reports_beside(histories, reports);
  if (!histories.empty()) body += shown.size() == 1 ? "<h2>The last run</h2>\n" : "<h2>Single runs</h2>\n";

  PageParts page;
  for (const Report* report : all ? reports_beside({}, reports) : shown)
    add_report(*report, reports.size() > 1, views, all, page);
  const std::vector<PlottedRun> runs = plotted_runs(shown);
  const bool is_surveyed = needs_a_survey(runs);
  const Fleet survey = is_surveyed ? views.survey(shown) : Fleet{};
  if (histories.empty() && !page.tones.empty())
    page.verdict = html_section(closing_verdict(slow_gpus_verdict(survey).value_or(sum_up_verdicts(page.tones))));
  if (!is_surveyed) {
    for (const PlottedRun& run : runs) body += run_line(run);
    return body + page.verdict + page.leads + overlaid_runs(runs, views, page.sources) + page.tables;
  }
  if (shown.size() == 1) body += html_notes({{describe_run(shown.front()->environment), Tone::quiet}});
  return body + page.verdict + page.leads + surveyed_runs(shown, runs, survey, views) + page.sources + page.tables;
}

}  // namespace

std::string render_html(const std::vector<Report>& reports, const Views& views, bool all) {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}</body>
</html>
)",
      escape_markup(page_title(reports)), page_style, page_body(reports, views, all));
}

}  // namespace cudaprobe
