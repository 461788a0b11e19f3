#include "render/formats/text_format.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "render/formats/text_layout.hpp"

namespace cudaprobe {
namespace {

std::string render_notes(const std::vector<Note>& notes, std::string_view indent, const TextStyle& style) {
  constexpr size_t widest_prose = 100;
  const size_t width = std::min(style.columns, widest_prose) - std::min(style.columns, indent.size());
  std::string text;
  for (const Note& note : notes) {
    const std::string safe = printable(note.text);
    for (const std::string& line : note.code ? std::vector{"  " + safe} : wrap(safe, width)) {
      if (!line.empty()) text.append(indent).append(paint(line, tone_code(note.tone), style)).append("\n");
    }
  }
  return text;
}

std::string render_title(const Section& section, const TextStyle& style) {
  if (section.title.empty()) return "";
  // A verdict always has a colour. Cyan is for one that judges nothing.
  const bool is_neutral = section.prominence == Prominence::verdict && section.tone == Tone::plain;
  const std::string colour(is_neutral ? "36" : tone_code(section.tone));
  const std::string title = printable(section.title);
  const bool stays_whole = section.title_unwrapped || width_of(title) <= style.columns;
  std::string text;
  for (const std::string& line : stays_whole ? std::vector{title} : wrap(title, style.columns))
    text += paint(line, colour.empty() ? "1" : "1;" + colour, style) + "\n";
  return text;
}

std::string render_section(const Section& section, const TextStyle& style) {
  if (section.prominence == Prominence::folded)
    return render_notes({{section.title + "; --all lists them.", Tone::quiet}}, "", style);
  const std::string_view indent = section.title.empty() || (section.title_last && section.tables.empty()) ? "" : gutter;
  std::vector<std::string> tables;
  for (const Table& table : section.tables) {
    if (!table.rows.empty()) tables.push_back(render_table(table, style));
  }
  const std::string body =
      render_notes(section.lead, indent, style) + join(tables, "\n") + render_notes(section.notes, indent, style);
  if (!section.title_last) return render_title(section, style) + body;
  return body + (body.empty() ? "" : "\n") + render_title(section, style);
}

}  // namespace

std::string draw_bar(double share, size_t width, bool unicode) {
  const double cells = std::isfinite(share) ? std::clamp(share, 0.0, 1.0) * static_cast<double>(width) : 0;
  std::string bar;
  if (!unicode) return bar.append(std::lround(cells), '#');
  constexpr std::array eighths{"", "\u258f", "\u258e", "\u258d", "\u258c", "\u258b", "\u258a", "\u2589"};
  const long count = std::lround(cells * 8);
  for (long i = 0; i < count / 8; ++i) bar += "\u2588";
  return bar + eighths.at(count % 8);
}

std::string render_text(const Document& document, const TextStyle& style) {
  std::vector<std::string> sections;
  for (const Section& section : document) {
    if (std::string text = render_section(section, style); !text.empty()) sections.push_back(std::move(text));
  }
  return join(sections, "\n");
}

}  // namespace cudaprobe
