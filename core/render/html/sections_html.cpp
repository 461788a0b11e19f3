#include "render/html/page_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "render/parts/markup.hpp"

namespace cudaprobe {
namespace {

const char* tone_class(Tone tone) {
  constexpr std::array classes{"plain", "quiet", "good", "warning", "bad"};
  return classes.at(static_cast<size_t>(tone));
}

const char* align_class(const Column& column) { return column.align == Align::right ? "right" : "left"; }

double bounded_share(double share) { return std::isfinite(share) ? std::clamp(share, 0.0, 1.0) : 0; }

std::string html_cell(const Cell& cell, const Column& column) {
  if (cell.bar) return fmt::format("<td>{}</td>", html_meter(*cell.bar));
  // Most of a sweep is near its best, so the shading is steepest there.
  const std::string shade = cell.heat ? fmt::format(R"x( style="background:rgba(40,160,90,{:.2f})")x",
                                                    0.5 * std::pow(bounded_share(*cell.heat), 4))
                                      : "";
  const std::string text = escape_markup(cell.text + cell.marks);
  return fmt::format(R"(<td class="{} {}"{}>{}</td>)", align_class(column), tone_class(cell.tone), shade,
                     column.code ? "<code>" + text + "</code>" : text);
}

std::string html_table(const Table& table) {
  const auto& columns = table.columns;
  const bool is_source = std::ranges::any_of(columns, &Column::code);
  std::string html = fmt::format("<div class=\"scroll{}\"><table>\n", is_source ? " card source" : "");
  if (std::any_of(columns.begin(), columns.end(), [](const Column& column) { return !column.header.empty(); })) {
    html += "<tr>";
    for (const Column& column : columns) {
      html += fmt::format(R"(<th class="{}">{}</th>)", align_class(column), escape_markup(column.header));
    }
    html += "</tr>\n";
  }
  for (Row row : table.rows) {
    row.resize(columns.size());
    html += "<tr>";
    for (size_t i = 0; i < row.size(); ++i) html += html_cell(row[i], columns[i]);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string html_meter(double share) {
  return fmt::format(R"(<div class="meter"><div style="width:{:.1f}%"></div></div>)", bounded_share(share) * 100);
}

std::string html_notes(const std::vector<Note>& notes) {
  std::string html;
  for (const Note& note : notes) {
    html += fmt::format("<{0} class=\"{1}\">{2}</{0}>\n", note.code ? "pre" : "p", tone_class(note.tone),
                        escape_markup(note.text));
  }
  return html;
}

std::string html_section(const Section& section, const std::string& more_html) {
  std::string body = html_notes(section.lead);
  for (const Table& table : section.tables) {
    if (!table.rows.empty()) body += html_table(table);
  }
  body += html_notes(section.notes) + more_html;
  const std::string title = escape_markup(section.title);
  if (section.prominence >= Prominence::detail) {
    return fmt::format("<details><summary>{}</summary>\n{}</details>\n", title, body);
  }
  const char* const tone = tone_class(section.tone);
  if (section.prominence == Prominence::verdict)
    return fmt::format("<section class=\"card verdict\"><h2 class=\"{}\">{}</h2>\n{}</section>\n", tone, title, body);
  const auto heading = [&](const char* tag) {
    return title.empty() ? ""
                         : fmt::format("<{0}{1}>{2}</{0}>\n", tag,
                                       section.tone == Tone::plain ? "" : fmt::format(" class=\"{}\"", tone), title);
  };
  if (section.prominence == Prominence::lead)
    return fmt::format("<section class=\"card\">{}{}</section>\n", heading("h2"), body);
  return heading("h3") + body;
}

}  // namespace cudaprobe
