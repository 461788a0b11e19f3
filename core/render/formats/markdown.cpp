#include "render/formats/writers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/formats/text_format.hpp"
#include "render/parts/markup.hpp"

namespace cudaprobe {
namespace {

// GitHub makes a mention or a mail link of an at sign even when it is escaped. An empty comment parts the text.
std::string without_mentions(std::string text) { return replace_all(std::move(text), "@", "@<!-- -->"); }

std::string escape_markdown(const std::string& text) {
  constexpr std::string_view special = "\\`*_[]<>|~#&!$";
  std::string escaped;
  for (const char letter : printable(text)) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  // A bare address would become a link.
  return without_mentions(replace_all(replace_all(escaped, "://", "\\://"), "www.", "www\\."));
}

std::string markdown_cell(const Cell& cell) {
  constexpr size_t bar_width = 10;
  if (cell.bar) return draw_bar(*cell.bar, bar_width, /*unicode=*/true);
  const std::string text = escape_markdown(trim(cell.text) + cell.marks);
  return (cell.tone == Tone::good || cell.tone == Tone::bad) && !text.empty() ? "**" + text + "**" : text;
}

std::string markdown_table(const Table& table) {
  std::string header = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    header += fmt::format(" {} |", escape_markdown(column.header));
    rule += column.align == Align::right ? "--:|" : ":--|";
  }
  std::string text = header + "\n" + rule + "\n";
  for (Row row : table.rows) {
    row.resize(table.columns.size());
    text += "|";
    for (const Cell& cell : row) text += fmt::format(" {} |", markdown_cell(cell));
    text += "\n";
  }
  return text;
}

std::string markdown_note(const Note& note) {
  // Indented code has no fence that the text could close.
  if (note.code) return "    " + printable(note.text) + "\n";
  std::string text = escape_markdown(trim(note.text));
  // At the start of a paragraph, these would begin a list.
  const size_t after_digits = text.find_first_not_of("0123456789");
  if (text.starts_with('-') || text.starts_with('+')) {
    text.insert(0, "\\");
  } else if (after_digits > 0 && after_digits < text.size() &&
             (text[after_digits] == '.' || text[after_digits] == ')')) {
    text.insert(after_digits, "\\");
  }
  return text + "\n";
}

}  // namespace

std::string render_markdown(Document document) {
  std::ranges::stable_sort(document, {},
                           [](const Section& section) { return std::min(section.prominence, Prominence::normal); });
  std::vector<std::string> blocks;
  for (const Section& section : document) {
    const bool folded = section.prominence >= Prominence::detail;
    if (folded) {
      blocks.push_back(fmt::format("<details><summary>{}</summary>\n", without_mentions(escape_markup(section.title))));
    } else if (!section.title.empty()) {
      blocks.push_back("### " + escape_markdown(section.title) + "\n");
    }
    for (const Note& note : section.lead) blocks.push_back(markdown_note(note));
    for (const Table& table : section.tables) {
      if (!table.rows.empty()) blocks.push_back(markdown_table(table));
    }
    for (const Note& note : section.notes) blocks.push_back(markdown_note(note));
    if (folded) blocks.emplace_back("</details>\n");
  }
  return join(blocks, "\n");
}

}  // namespace cudaprobe
