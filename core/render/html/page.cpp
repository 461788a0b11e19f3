#include "render/html/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/format.hpp"
#include "model/text.hpp"
#include "render/cells.hpp"
#include "render/charts/plots.hpp"
#include "render/html/page_charts.hpp"
#include "render/html/sections_html.hpp"
#include "render/html/style.hpp"
#include "render/layout.hpp"
#include "render/markup.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

std::string page_title(const std::vector<Report>& reports) {
  std::set<std::string> models;
  for (const Report& report : reports) {
    for (const DeviceInfo& device : report.devices) models.insert(device.name.value_or("unknown GPU"));
  }
  constexpr size_t most_named = 3;
  if (models.size() > most_named) return format_count(models.size(), "GPU model");
  if (!models.empty()) return join_words({models.begin(), models.end()});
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

std::string headline_figure(const PlottedRun& run, const Result& result, const std::string& detail) {
  const Cell value = value_cell(result);
  std::vector<std::string> details;
  if (result.share_of_peak && result.peak) {
    details.push_back(
        fmt::format("{} of {} peak", format_percent(*result.share_of_peak, 0), format_number(*result.peak)));
  }
  if (!detail.empty()) details.push_back(detail);
  if (!run.label.empty()) details.push_back(run.label);
  return fmt::format(R"(<div class="{}"><p><b>{}</b> {}</p>{}{}</div>)", pen_classes(run.pen),
                     escape_markup(value.text), escape_markup(trim(result.unit + " " + value.marks)),
                     result.share_of_peak ? html_meter(*result.share_of_peak) : "",
                     details.empty() ? "" : html_notes({{join(details, ", "), Tone::quiet}}));
}

std::string headline_cards(const std::vector<PlottedRun>& runs, const Views& views) {
  struct Card {
    std::string title;
    bool has_peak;
    std::string figures;
  };
  std::vector<Card> cards;
  std::vector<const Result*> shown;
  for (const PlottedRun& run : runs) {
    for (const Headline& line : headlines(*run.report, run.device, views)) {
      auto card = std::find_if(cards.begin(), cards.end(), [&](const Card& one) { return one.title == line.label; });
      if (card == cards.end()) card = cards.insert(card, {line.label, line.result->peak.has_value()});
      card->figures += headline_figure(run, *line.result, line.detail);
      shown.push_back(line.result);
    }
  }
  if (cards.empty()) return "";
  std::stable_partition(cards.begin(), cards.end(), [](const Card& card) { return card.has_peak; });
  std::string html = "<div class=\"headlines\">\n";
  for (const Card& card : cards) {
    std::string title = escape_markup(card.title);
    // Many end in a size, which should stay with its unit.
    if (const size_t space = title.rfind(' '); space != std::string::npos) title.replace(space, 1, "&nbsp;");
    html += fmt::format("<div class=\"card\"><h3>{}</h3>{}</div>\n", title, card.figures);
  }
  return html + "</div>\n" + html_notes(footnotes(shown, short_id));
}

// The run's findings, and the cases that the plots lack because they failed. Those about a whole machine go with its
// first GPU.
std::vector<Finding> findings_of(const PlottedRun& run, bool leads_report) {
  std::vector<Finding> findings;
  std::vector<const Result*> failed;
  for (const Result& result : run.report->results) {
    if (result.device == run.device && is_failure(result.status)) failed.push_back(&result);
  }
  for (const Note& note : footnotes(failed, [](const Result& result) { return with_peer(result.id, result.peer); })) {
    findings.push_back({.severity = Severity::error, .message = note.text, .device = run.device});
  }
  for (const Finding& finding : run.report->findings) {
    if (finding.device ? finding.device == run.device : leads_report) findings.push_back(finding);
  }
  for (Finding& finding : findings) {
    const bool spans_gpus = !finding.device && run.report->devices.size() > 1;
    const std::string& label = spans_gpus ? run.report->file : run.label;
    if (!label.empty()) finding.message = fmt::format("[{}] {}", label, finding.message);
  }
  return findings;
}

// Whether the figures are good is news too, so it is not left to the folded tables.
std::string expectation_tables(const std::vector<PlottedRun>& runs) {
  const DeviceInfo* const device = runs.size() == 1 ? find_device(*runs.front().report, runs.front().device) : nullptr;
  if (device == nullptr) return "";
  const Section section = expectation_section(*runs.front().report, *device);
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

std::string plot_grid(const std::vector<PlottedRun>& runs, const Views& views) {
  std::string figures;
  for (const Chart& chart : plot_results(runs, views)) figures += draw_chart(chart);
  if (figures.empty()) return "";
  std::vector<const Result*> measured;
  for (const PlottedRun& run : runs) {
    for (const Result& result : run.report->results) {
      if (result.device == run.device && is_measured(result)) measured.push_back(&result);
    }
  }
  return fmt::format("<h2>Plots</h2>\n<div class=\"plots\">\n{}</div>\n{}", figures,
                     html_notes(footnotes(measured, short_id)));
}

}  // namespace

std::string render_html(const std::vector<Report>& reports, const Views& views, bool all) {
  std::string verdicts;
  std::string tables;
  for (const Report& report : reports) {
    const auto add_verdict = [&](Section section) {
      if (reports.size() > 1 && !report.file.empty()) section.title = report.file + ": " + section.title;
      verdicts += html_section(section);
    };
    if (report.error) add_verdict(error_section(report));
    std::string own;
    for (const Section& section : lay_out(report, views, all)) {
      if (section.prominence == Prominence::verdict) {
        add_verdict(section);
      } else {
        own += html_section(section);
      }
    }
    const std::string title = reports.size() > 1 && !report.file.empty() ? "Tables of " + report.file : "Tables";
    tables += report.results.empty()
                  ? own
                  : fmt::format("<details><summary>{}</summary>\n{}</details>\n", escape_markup(title), own);
  }
  const std::vector<PlottedRun> runs = plotted_runs(reports);
  std::string run_lines;
  for (const PlottedRun& run : runs) run_lines += run_line(run);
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
      escape_markup(page_title(reports)), page_style,
      run_lines + verdicts + headline_cards(runs, views) + findings_list(runs) + expectation_tables(runs) +
          plot_grid(runs, views) + tables);
}

}  // namespace cudaprobe
