// A report laid out as titled tables and sentences, ready for any format. All text in it is plain and unescaped.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cudaprobe {

enum class Tone { plain, quiet, good, warning, bad };
enum class Align { left, right };

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
  std::string marks;           // footnote signs, kept out of the digits' alignment
  std::optional<double> bar;   // 0 to 1, drawn in place of the text
  std::optional<double> heat;  // 0 to 1, shown as a background colour
};

struct Column {
  std::string header;
  Align align = Align::right;
  bool code = false;  // source text, whose spaces matter
};

using Row = std::vector<Cell>;

// A table whose headers are all empty is shown without them. A short row is padded with empty cells.
struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
};

struct Note {
  std::string text;
  Tone tone = Tone::plain;
  bool code = false;  // to be pasted, so never wrapped
};

// A page opens with its verdict, whose title says it in one line. What leads comes next, and detail is folded away. A
// terminal shows everything in order, but only the title of what is `folded`.
enum class Prominence { verdict, lead, normal, detail, folded };

struct Section {
  std::string title;
  std::vector<Note> lead;
  std::vector<Table> tables;
  std::vector<Note> notes;
  Prominence prominence = Prominence::normal;
  bool page_only = false;        // too long for a terminal, or said there in another place
  Tone tone = Tone::plain;       // of the title
  bool title_last = false;       // in a terminal, where the last line is the one that is seen
  bool title_unwrapped = false;  // since a script takes it as one line
};

using Document = std::vector<Section>;

}  // namespace cudaprobe
