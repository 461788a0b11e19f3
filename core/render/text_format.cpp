#include "render/text_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/text.hpp"

namespace cudaprobe {
namespace {

constexpr size_t widest_bar = 20;
constexpr size_t narrowest_bar = 6;
constexpr std::string_view gutter = "  ";

size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string blanks(size_t count) { return std::string(count, ' '); }  // NOLINT(modernize-return-braced-init-list)

std::string paint(const std::string& text, std::string_view code, const TextStyle& style) {
  return style.colour && !code.empty() && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

std::string_view tone_code(Tone tone) {
  constexpr std::array<std::string_view, 5> codes{"", "2", "32", "33", "31"};
  return codes.at(static_cast<size_t>(tone));
}

std::string_view cell_code(const Cell& cell) {
  if (cell.bar) return "36";
  if (!cell.heat) return tone_code(cell.tone);
  return *cell.heat >= 0.98 ? "30;42" : *cell.heat >= 0.9 ? "30;46" : *cell.heat >= 0.7 ? "30;43" : "37;41";
}

// Breaks at spaces; a word longer than the line stays whole.
std::vector<std::string> wrap(const std::string& text, size_t width) {
  std::vector<std::string> lines(1);
  for (const std::string& word : split(text, " ")) {
    if (!lines.back().empty() && width_of(lines.back()) + 1 + width_of(word) > width) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + word;
  }
  return lines;
}

struct ColumnLayout {
  Align align;
  size_t text_width = 0;
  size_t marks_width = 0;
  bool has_bars = false;
};

// The last column takes what room is left: its bars shrink, or its text wraps.
std::vector<ColumnLayout> lay_out_columns(const Table& table, const std::vector<Row>& rows, size_t line_width) {
  std::vector<ColumnLayout> layouts;
  size_t used = 0;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    ColumnLayout& layout = layouts.emplace_back(ColumnLayout{table.columns[i].align});
    for (const Row& row : rows) {
      layout.text_width = std::max(layout.text_width, width_of(row[i].text));
      layout.marks_width = std::max(layout.marks_width, row[i].marks.size());
      layout.has_bars = layout.has_bars || row[i].bar;
    }
    used += gutter.size();
    const size_t room = line_width - std::min(line_width, used);
    constexpr size_t narrowest_wrapped = 24;
    if (layout.has_bars) {
      layout.text_width = std::clamp(room, narrowest_bar, widest_bar);
    } else if (i + 1 == table.columns.size() && layout.align == Align::left) {
      layout.text_width = std::min(layout.text_width, std::max(room, narrowest_wrapped));
    }
    used += layout.text_width + layout.marks_width;
  }
  return layouts;
}

std::string render_row(const Row& row, const std::vector<ColumnLayout>& layouts, const TextStyle& style) {
  std::string line;
  size_t column = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    const Cell& cell = row[i];
    const ColumnLayout& layout = layouts[i];
    column += gutter.size();
    const std::string text = cell.bar ? draw_bar(*cell.bar, layout.text_width, style.unicode) : cell.text;
    const std::string padding = blanks(layout.text_width - std::min(layout.text_width, width_of(text)));
    const std::string marks = cell.marks + blanks(layout.marks_width - cell.marks.size());
    line += gutter;
    if (layout.align == Align::right) {
      line +=
          (cell.heat ? paint(padding + text, cell_code(cell), style) : padding + paint(text, cell_code(cell), style));
      line += marks;
    } else {
      const auto lines = width_of(text) > layout.text_width ? wrap(text, layout.text_width) : std::vector{text};
      line.append(paint(join(lines, "\n" + blanks(column)), cell_code(cell), style)).append(marks).append(padding);
    }
    column += layout.text_width + layout.marks_width;
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

std::string render_table(const Table& table, const TextStyle& style) {
  std::vector<Row> rows = table.rows;
  Row header;
  for (const Column& column : table.columns) header.push_back({column.header, Tone::quiet});
  if (std::any_of(header.begin(), header.end(), [](const Cell& cell) { return !cell.text.empty(); })) {
    rows.insert(rows.begin(), header);
  }
  for (Row& row : rows) {
    row.resize(table.columns.size());
    for (Cell& cell : row) cell.text = printable(cell.text);
  }
  const auto layouts = lay_out_columns(table, rows, style.columns);
  std::string text;
  for (const Row& row : rows) text += render_row(row, layouts, style);
  return text;
}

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

std::string render_section(const Section& section, const TextStyle& style) {
  const std::string_view indent = section.title.empty() ? "" : gutter;
  std::string text = section.title.empty() ? "" : paint(printable(section.title), "1", style) + "\n";
  text += render_notes(section.lead, indent, style);
  std::vector<std::string> tables;
  for (const Table& table : section.tables) {
    if (!table.rows.empty()) tables.push_back(render_table(table, style));
  }
  return text + join(tables, "\n") + render_notes(section.notes, indent, style);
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
