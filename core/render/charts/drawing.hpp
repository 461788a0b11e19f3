// The SVG shapes of one chart.
#pragma once

#include <string>
#include <vector>

#include "render/charts/chart.hpp"

namespace cudaprobe {

// In the SVG's own units, which are about a phone's pixels, so that its text stays legible there.
inline constexpr double chart_width = 380;
inline constexpr double guide_label_height = 13;

struct Drawing {
  double height = 0;
  std::string shapes;
  std::vector<std::pair<std::string, Pen>> legend;

  void line(const char* css_class, double x1, double y1, double x2, double y2);
  void text(const char* css_class, double x, double y, const std::string& words);
  void box(Pen pen, double x, double y, double width, double box_height, const std::string& tooltip);
  void name(const std::string& label, Pen pen);
};

// SVG does not wrap text. The end of a label often tells it from its neighbours, so the middle goes.
std::string shortened(const std::string& label, size_t kept_each_end = 28);

Drawing draw_plot(const XyPlot& plot);
Drawing draw_plot(const BarPlot& plot);
Drawing draw_plot(const Histogram& plot);
Drawing draw_plot(const HeatMap& map);

}  // namespace cudaprobe
