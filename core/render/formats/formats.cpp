#include "render/formats/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/report_json.hpp"
#include "render/formats/masking.hpp"
#include "render/formats/writers.hpp"
#include "render/html/page.hpp"
#include "render/layout.hpp"
#include "render/sections.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

using Reports = std::vector<Report>;

Document lay_out_all(const Reports& reports, const RenderOptions& options) {
  const std::vector<RunHistory> histories = options.views.histories(reports);
  Document document;
  for (const RunHistory& history : histories) {
    const auto [verdict, figures, steady] = history_sections(history, histories.size() > 1, options.all);
    document.insert(document.end(), {verdict, figures, steady});
  }
  std::vector<Tone> tones;
  for (const Report* report : reports_beside(options.all ? std::vector<RunHistory>{} : histories, reports)) {
    Report own = *report;
    // The history tells these.
    if (!histories.empty())
      std::erase_if(own.findings, [](const Finding& one) { return one.code == finding_code::drift; });
    Document sections = lay_out(own, options.views, options.all ? Extent::all : Extent::summary);
    if (reports.size() > 1) tones.push_back(name_verdict(sections, std::filesystem::path(own.file).filename()));
    std::ranges::move(sections, std::back_inserter(document));
  }
  if (histories.empty() && !tones.empty()) document.push_back(closing_verdict(sum_up_verdicts(tones)));
  std::erase_if(document, [](const Section& section) { return section.page_only; });
  return document;
}

const std::vector<Format>& format_table() {
  static const std::vector<Format> table{
      {"table",
       {".txt"},
       [](const Reports& reports, const RenderOptions& options) {
         Document document = lay_out_all(reports, options);
         // A history's verdict would scroll out of sight, and leave that of its last run to stand for it.
         if (reports.size() > 1 && !document.empty() && document.front().prominence == Prominence::verdict)
           document.push_back(document.front());
         return render_text(document, options.style);
       }},
      {"json", {".json"}, [](const Reports& reports, const RenderOptions&) { return write_report_json(reports); }},
      {"csv", {".csv"}, [](const Reports& reports, const RenderOptions&) { return render_csv(reports); }},
      {"md",
       {".md"},
       [](const Reports& reports, const RenderOptions& options) {
         Document document = lay_out_all(reports, options);
         for (const Report& report : reports) {
           if (report.error) document.push_back(error_section(report));
         }
         if (!options.all) mask_private_facts(document, reports);
         return render_markdown(std::move(document));
       }},
      {"html",
       {".html", ".htm"},
       [](const Reports& reports, const RenderOptions& options) {
         return render_html(reports, options.views, options.all);
       }},
      {"prometheus",
       {".prom"},
       [](const Reports& reports, const RenderOptions&) { return render_prometheus(reports); }},
      {"junit", {".xml"}, [](const Reports& reports, const RenderOptions&) { return render_junit(reports); }},
  };
  return table;
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : format_table()) names.push_back(format.name);
  return names;
}

const Format& format_named(const std::string& name) {
  for (const Format& format : format_table()) {
    if (format.name == to_lower(name)) return format;
  }
  throw usage_error(fmt::format("'{}' is not a format", name),
                    fmt::format("Choose {}.", join_words(format_names(), "or")));
}

bool names_a_format(const std::filesystem::path& path) {
  return std::ranges::any_of(format_table(), [&](const Format& format) {
    return std::ranges::count(format.extensions, to_lower(path.extension().string())) > 0;
  });
}

const Format& format_for_file(const std::filesystem::path& path) {
  std::vector<std::string> known;
  for (const Format& format : format_table()) {
    for (const std::string& extension : format.extensions) {
      if (extension == to_lower(path.extension().string())) return format;
      known.push_back(extension);
    }
  }
  throw usage_error(fmt::format("the extension of '{}' names no format", path.string()),
                    fmt::format("End it in {}.", join_words(known, "or")));
}

}  // namespace cudaprobe
