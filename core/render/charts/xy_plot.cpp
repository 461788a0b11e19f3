#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/charts/drawing.hpp"
#include "render/parts/markup.hpp"

namespace cudaprobe {
namespace {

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
    // Names are longer than numbers, and those at the ends would be cut off.
    const bool is_at_an_end = !plot.x.named_ticks.empty() && (position == 0 || position == 1);
    const char* const anchor = !is_at_an_end ? "tick middle" : position == 0 ? "tick" : "tick end";
    drawing.text(anchor, Frame::across(position), Frame::bottom + 17, shortened(label, 7));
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

}  // namespace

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

}  // namespace cudaprobe
