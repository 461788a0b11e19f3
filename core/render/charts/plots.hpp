// What probes make their charts from.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/charts/chart.hpp"

namespace cudaprobe {

// One GPU in one report. It keeps its pen all through the page.
struct PlottedRun {
  const Report* report;
  std::optional<int64_t> device;
  std::string label;  // empty when it is the only one
  Pen pen;
};

// Those with results.
std::vector<PlottedRun> plotted_runs(const std::vector<const Report*>& reports);

// The item whose `key` is `name`, added at the end if there is none.
template <class Item>
Item& find_or_add(std::vector<Item>& items, std::string Item::*key, const std::string& name) {
  const auto found = std::find_if(items.begin(), items.end(), [&](const Item& item) { return item.*key == name; });
  if (found != items.end()) return *found;
  items.emplace_back().*key = name;
  return items.back();
}

// Results that go to one title share a chart, so a title must name all that they have to have in common.
template <class Plot>
Plot& plot_titled(std::vector<Chart>& charts, const std::string& title, const Plot& empty) {
  for (Chart& chart : charts) {
    if (chart.title == title && std::holds_alternative<Plot>(chart.plot)) return std::get<Plot>(chart.plot);
  }
  return std::get<Plot>(charts.emplace_back(Chart{title, empty}).plot);
}

void add_point(XyPlot& plot, const std::string& label, Pen pen, Point point);
void add_peak(std::vector<Guide>& guides, const Result& result);
void add_bar(std::vector<Chart>& charts, const std::string& title, const std::string& label, const PlottedRun& run,
             const Result& result);
// The title is the subject and the result's unit.
void add_titled_bar(std::vector<Chart>& charts, const std::string& subject, const std::string& label,
                    const PlottedRun& run, const Result& result);

// With the marks that its table gives it.
std::string marked_value(const Result& result);
std::string tooltip_for(const PlottedRun& run, const std::string& what, const std::string& value);
}  // namespace cudaprobe
