#include "render/charts/chart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"
#include "render/markup.hpp"

namespace cudaprobe {
namespace {

// In the SVG's own units, which are about a phone's pixels, so that its text stays legible there.
constexpr double chart_width = 380;
constexpr double guide_label_height = 13;

struct Drawing {
  double height = 0;
  std::string shapes;
  std::vector<std::pair<std::string, Pen>> legend;

  void line(const char* css_class, double x1, double y1, double x2, double y2) {
    shapes +=
        fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", css_class, x1, y1, x2, y2);
  }
  void text(const char* css_class, double x, double y, const std::string& words) {
    shapes += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", css_class, x, y, escape_markup(words));
  }
  void name(const std::string& label, Pen pen) {
    const auto same = [&](const auto& entry) { return entry.first == label; };
    if (!label.empty() && std::none_of(legend.begin(), legend.end(), same)) legend.emplace_back(label, pen);
  }
};

// SVG does not wrap text. The end of a label often tells it from its neighbours, so the middle goes.
std::string shortened(const std::string& label) {
  constexpr size_t kept_each_end = 24;
  const std::string text = printable(label);
  if (text.size() <= 2 * kept_each_end + 1) return label;
  const auto character_start = [&](size_t at) {
    while ((text[at] & 0xC0) == 0x80) --at;
    return at;
  };
  return text.substr(0, character_start(kept_each_end)) + "\u2026" +
         text.substr(character_start(text.size() - kept_each_end));
}

std::vector<Guide> placeable(std::vector<Guide> guides, Scale scale) {
  std::erase_if(guides, [&](const Guide& guide) { return !fits_scale(scale, guide.value); });
  return guides;
}

std::vector<Point> placeable_points(const Series& series, const XyPlot& plot) {
  std::vector<Point> points = series.points;
  std::erase_if(points,
                [&](const Point& at) { return !fits_scale(plot.x.scale, at.x) || !fits_scale(plot.y.scale, at.y); });
  std::stable_sort(points.begin(), points.end(), [](const Point& a, const Point& b) { return a.x < b.x; });
  return points;
}

FittedAxis fit_axis(const XyPlot& plot, const Axis& axis, double Point::*along, const std::vector<Guide>& guides) {
  std::vector<double> values;
  for (const Series& series : plot.series) {
    for (const Point& point : placeable_points(series, plot)) values.push_back(point.*along);
  }
  for (const Guide& guide : guides) values.push_back(guide.value);
  return {axis, values};
}

// The plotting area of an XY chart.
struct Frame {
  static constexpr double left = 46;
  static constexpr double right = chart_width - 28;
  static constexpr double top = 32;
  static constexpr double bottom = 212;

  FittedAxis x_axis;
  FittedAxis y_axis;

  static double across(double position) { return left + position * (right - left); }
  static double down(double position) { return bottom - position * (bottom - top); }
  double x(double value) const { return across(x_axis.position(value)); }
  double y(double value) const { return down(y_axis.position(value)); }
};

void draw_axes(const XyPlot& plot, const Frame& frame, Drawing& drawing) {
  for (const auto& [position, label] : frame.y_axis.ticks()) {
    drawing.line("grid", Frame::left, Frame::down(position), Frame::right, Frame::down(position));
    drawing.text("tick end", Frame::left - 6, Frame::down(position) + 4, label);
  }
  for (const auto& [position, label] : frame.x_axis.ticks()) {
    drawing.line("grid", Frame::across(position), Frame::top, Frame::across(position), Frame::bottom);
    drawing.text("tick middle", Frame::across(position), Frame::bottom + 17, label);
  }
  drawing.text("tick", 2, 13, shortened(plot.y.title));
  drawing.text("tick middle", Frame::across(0.5), Frame::bottom + 35, shortened(plot.x.title));
}

void draw_guides(const XyPlot& plot, const Frame& frame, Drawing& drawing) {
  for (const auto& [value, label] : placeable(plot.horizontal_guides, plot.y.scale)) {
    drawing.line("guide", Frame::left, frame.y(value), Frame::right, frame.y(value));
    drawing.text("tick halo", Frame::left + 4, frame.y(value) - 4, label);
  }
  double height = Frame::top;
  for (const auto& [value, label] : placeable(plot.vertical_guides, plot.x.scale)) {
    const bool on_the_right = frame.x(value) > Frame::across(0.5);
    drawing.line("guide", frame.x(value), Frame::top, frame.x(value), Frame::bottom);
    drawing.text(on_the_right ? "tick halo end" : "tick halo", frame.x(value) + (on_the_right ? -4 : 4),
                 height += guide_label_height, label);
  }
}

Drawing draw_plot(const XyPlot& plot) {
  const Frame frame{fit_axis(plot, plot.x, &Point::x, plot.vertical_guides),
                    fit_axis(plot, plot.y, &Point::y, plot.horizontal_guides)};
  Drawing drawing{.height = Frame::bottom + 42};
  draw_axes(plot, frame, drawing);
  draw_guides(plot, frame, drawing);
  for (const Series& series : plot.series) {
    std::string path;
    std::string dots;
    for (const Point& point : placeable_points(series, plot)) {
      path += fmt::format("{:.1f},{:.1f} ", frame.x(point.x), frame.y(point.y));
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}</title></circle>)", frame.x(point.x),
                          frame.y(point.y), escape_markup(point.tooltip));
    }
    if (path.empty()) continue;
    drawing.shapes += fmt::format("\n<g class=\"{}\">{}{}</g>", pen_classes(series.pen),
                                  series.trace == Trace::dots ? "" : "<polyline points=\"" + trim(path) + "\"/>",
                                  series.trace == Trace::line ? "" : dots);
    drawing.name(series.label, series.pen);
  }
  return drawing;
}

Drawing draw_plot(const BarPlot& plot) {
  // What is left of the width holds the figures.
  constexpr double longest_bar = chart_width - 110;
  constexpr double bar_height = 11;
  const auto has_length = [](double value) { return value >= 0 && fits_scale(Scale::linear, value); };
  double longest = 0;
  for (const BarGroup& group : plot.groups) {
    for (const Bar& bar : group.bars) longest = has_length(bar.value) ? std::max(longest, bar.value) : longest;
  }
  for (const Guide& guide : plot.guides) longest = has_length(guide.value) ? std::max(longest, guide.value) : longest;
  const auto length = [&](double value) {
    return has_length(value) && longest > 0 ? value / longest * longest_bar : 0;
  };

  Drawing drawing;
  for (const BarGroup& group : plot.groups) {
    drawing.text("label", 0, drawing.height + 14, shortened(group.label));
    drawing.height += 19;
    for (const Bar& bar : group.bars) {
      drawing.shapes +=
          fmt::format("\n<rect class=\"{}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{}\"><title>{}</title></rect>",
                      pen_classes(bar.pen), drawing.height, std::max(1.0, length(bar.value)), bar_height,
                      escape_markup(trim(bar.label + " " + group.label)));
      drawing.text("tick end", chart_width, drawing.height + bar_height - 1, bar.text);
      drawing.height += bar_height + 3;
      drawing.name(bar.label, bar.pen);
    }
  }
  const double bars_end = drawing.height;
  for (const auto& [value, label] : plot.guides) {
    if (!has_length(value)) continue;
    drawing.line("guide", length(value), 4, length(value), bars_end);
    drawing.text(length(value) > longest_bar / 4 ? "tick middle" : "tick", length(value),
                 drawing.height += guide_label_height, label);
  }
  drawing.height += 6;
  return drawing;
}

Drawing draw_plot(const HeatMap& map) {
  constexpr double margin = 20;
  constexpr double row_height = 26;
  constexpr double narrowest_with_text = 40;
  constexpr Pen green{2};
  constexpr Pen red{4};
  const double width = (chart_width - margin) / static_cast<double>(std::max<size_t>(1, map.labels.size()));
  const auto left_of = [&](size_t column) { return margin + width * static_cast<double>(column); };
  Drawing drawing{.height = margin};
  for (size_t i = 0; i < map.labels.size(); ++i) {
    drawing.text("tick middle", left_of(i) + width / 2, 13, map.labels[i]);
    drawing.text("tick end", margin - 5, drawing.height + 17, map.labels[i]);
    for (size_t column = 0; column < map.cells.at(i).size(); ++column) {
      const HeatCell& cell = map.cells[i][column];
      if (cell.text.empty()) continue;
      const double heat = cell.heat > 0 ? std::min(*cell.heat, 1.0) : 0;
      drawing.shapes += fmt::format(
          "\n<g><title>{}</title><rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" "
          "width=\"{:.1f}\" height=\"{}\" fill-opacity=\"{:.2f}\"/>",
          escape_markup(cell.tooltip), pen_classes(cell.is_bad ? red : green), left_of(column) + 1, drawing.height + 1,
          std::max(1.0, width - 2), row_height - 2, cell.is_bad ? 0.5 : 0.05 + 0.45 * heat);
      if (width >= narrowest_with_text)
        drawing.text("middle", left_of(column) + width / 2, drawing.height + 17, cell.text);
      drawing.shapes += "</g>";
    }
    drawing.height += row_height;
  }
  return drawing;
}

}  // namespace

std::string pen_classes(Pen pen) { return fmt::format("c{} d{}", pen.colour % 8, pen.dash % 3); }

std::string draw_swatch(Pen pen) {
  return fmt::format(
      R"(<svg class="swatch {}" viewBox="0 0 22 8" aria-hidden="true"><polyline points="0,4 22,4"/></svg>)",
      pen_classes(pen));
}

std::string draw_chart(const Chart& chart) {
  const Drawing drawing = std::visit([](const auto& plot) { return draw_plot(plot); }, chart.plot);
  std::string figure = fmt::format(
      "<figure><figcaption>{0}</figcaption>\n<svg class=\"plot\" viewBox=\"0 0 {1} {2:.0f}\" role=\"img\" "
      "aria-label=\"{0}\">{3}</svg>\n",
      escape_markup(chart.title), chart_width, drawing.height, drawing.shapes);
  if (drawing.legend.size() > 1) {
    figure += "<ul class=\"legend\">";
    for (const auto& [label, pen] : drawing.legend) {
      figure += fmt::format("<li>{}{}</li>", draw_swatch(pen), escape_markup(label));
    }
    figure += "</ul>\n";
  }
  if (!chart.note.empty()) figure += fmt::format("<p class=\"quiet\">{}</p>", escape_markup(chart.note));
  return figure + "</figure>\n";
}

}  // namespace cudaprobe
