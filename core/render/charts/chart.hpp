// Charts as plain data, and their SVG. Nothing here knows about reports, and all text is plain and unescaped.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "render/charts/axis.hpp"

namespace cudaprobe {

// Both wrap round: there are eight colours and three dash patterns, the first of them solid.
struct Pen {
  size_t colour = 0;
  size_t dash = 0;
};

inline constexpr Pen orange_pen{1};
inline constexpr Pen green_pen{2};
inline constexpr Pen red_pen{4};
inline constexpr Pen grey_pen{7};

struct Point {
  double x;
  double y;
  std::string tooltip;
};

enum class Trace { line_and_dots, line, dots };

struct Series {
  std::string label;  // for the legend
  Pen pen;
  std::vector<Point> points;  // joined in the order of x
  Trace trace = Trace::line_and_dots;
};

// A labelled straight line across a chart, such as a peak or the size of a cache.
struct Guide {
  double value;
  std::string label;
};

struct XyPlot {
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<Guide> horizontal_guides;
  std::vector<Guide> vertical_guides;
  bool is_over_time = false;  // so that a flat line says something too
};

struct Bar {
  std::string label;  // for the legend
  Pen pen;
  double value;
  std::string text;  // written after the bar
};

struct BarGroup {
  std::string label;
  std::vector<Bar> bars;
};

// Horizontal bars from zero.
struct BarPlot {
  std::vector<BarGroup> groups;
  std::vector<Guide> guides;
  bool is_signed = false;  // whether a bar may point left
};

// How many GPUs have each value.
struct Histogram {
  std::vector<double> values;
  std::vector<double> outliers;
  double median = 0;
};

struct HeatCell {
  std::string text;  // an empty cell is left out
  std::string tooltip;
  std::optional<double> heat;  // 0 to 1
  bool is_bad = false;
};

struct HeatMap {
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  std::vector<std::vector<HeatCell>> cells;
};

struct Chart {
  std::string title;
  std::variant<XyPlot, BarPlot, Histogram, HeatMap> plot;
  std::string note;  // shown under it
};

// A <figure> with inline SVG and, for two labels or more, a legend. It takes its colours from page_style. Values
// that have no place on their axis are left out.
std::string draw_chart(const Chart& chart);

// The CSS classes that give an element this pen.
std::string pen_classes(Pen pen);

// The short stroke that stands for a pen in a legend.
std::string draw_swatch(Pen pen);

}  // namespace cudaprobe
