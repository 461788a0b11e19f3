#include "render/html/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/memory_levels.hpp"
#include "analysis/patterns.hpp"
#include "analysis/ranking.hpp"
#include "analysis/study_advice.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"
#include "model/text.hpp"
#include "render/cells.hpp"
#include "render/html/roofline.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

constexpr const char* latency_title = "Memory latency";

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

void add_point(XyPlot& plot, const std::string& label, Pen pen, Point point) {
  Series& series = find_or_add(plot.series, &Series::label, label);
  series.pen = pen;
  series.points.push_back(std::move(point));
}

void add_peak(std::vector<Guide>& guides, const Result& result) {
  if (result.peak) find_or_add(guides, &Guide::label, "peak " + format_number(*result.peak)).value = *result.peak;
}

// With the marks that its table gives it.
std::string marked_value(const Result& result) {
  const Cell cell = value_cell(result);
  return is_measured(result) ? trim(fmt::format("{} {} {}", cell.text, result.unit, cell.marks)) : cell.text;
}

std::string tooltip_for(const PlottedRun& run, const std::string& what, const std::string& value) {
  return fmt::format("{}{}: {}", run.label.empty() ? "" : run.label + ", ", what, value);
}

void add_bar(std::vector<Chart>& charts, const std::string& title, const std::string& label, const PlottedRun& run,
             const Result& result) {
  BarPlot& plot = plot_titled(charts, title, BarPlot{});
  find_or_add(plot.groups, &BarGroup::label, label)
      .bars.push_back({run.label, run.pen, is_measured(result) ? *result.value : 0, marked_value(result)});
}

// By the kind's first appearance in the report, so that it is the same in every chart.
Pen memory_pen(const Report& report, const std::string& memory) {
  std::set<std::string> earlier;
  for (const Result& result : report.results) {
    const auto kind = result.probe == "memcpy" ? find_param<std::string>(result.params, "memory") : std::nullopt;
    if (kind == memory) break;
    if (kind) earlier.insert(*kind);
  }
  return {earlier.size()};
}

// One run has a line for each kind of memory. Several have a chart for each kind, and a line for each run.
void plot_transfer(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (!is_measured(result)) return;
  const std::string memory = find_param<std::string>(result.params, "memory").value_or("");
  const bool overlaid = !run.label.empty();
  const bool within_device = result.name == "d2d";
  XyPlot& plot = plot_titled(charts, direction_title(result.name) + (overlaid && !within_device ? ", " + memory : ""),
                             XyPlot{{"Transfer size", Scale::log2, format_bytes},
                                    {result.unit + (within_device ? ", read plus written" : "")}});
  const int64_t bytes = transfer_bytes(result);
  add_point(plot, overlaid ? run.label : memory, overlaid ? run.pen : memory_pen(*run.report, memory),
            {static_cast<double>(bytes), *result.value,
             tooltip_for(run, memory + " " + format_exact_bytes(bytes), marked_value(result))});
  add_peak(plot.horizontal_guides, result);
}

void plot_block(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (result.status != Status::ok) return;
  std::string subject = result.name;
  if (const auto size = find_param<Shape>(result.params, "size")) subject += ", size " + format_shape(*size);
  const Axis threads_axis{"Threads per block", Scale::log2};
  const auto threads = static_cast<double>(volume(find_param<Shape>(result.params, "block").value_or(Shape{})));
  const std::string block = "block " + configuration_label(result);
  if (result.value) {
    const char* const measure = result.better == Better::higher ? "Throughput" : "Time";
    XyPlot& plot = plot_titled(charts, fmt::format("{} of {} ({})", measure, subject, result.unit),
                               XyPlot{threads_axis, {result.unit}});
    add_point(plot, run.label, run.pen, {threads, *result.value, tooltip_for(run, block, marked_value(result))});
    add_peak(plot.horizontal_guides, result);
  }
  if (const auto occupancy = result.sweep ? result.sweep->occupancy : std::nullopt) {
    XyPlot& plot = plot_titled(charts, "Occupancy of " + subject, XyPlot{threads_axis, {"% of an SM's warps"}});
    add_point(plot, run.label, run.pen,
              {threads, *occupancy * 100, tooltip_for(run, block, format_percent(*occupancy, 0))});
  }
}

void plot_matmul(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  const auto param = [&](const char* key) {
    return result.params.contains(key) ? format_param(result.params.at(key)) : "?";
  };
  const std::string title = fmt::format("Matmul, {}, {}x{}x{}", param("dtype"), param("m"), param("n"), param("k"));
  add_bar(charts, title, result.name, run, result);
  add_peak(plot_titled(charts, title, BarPlot{}).guides, result);
}

void plot_latency(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (!is_measured(result)) return;
  XyPlot& plot = plot_titled(charts, latency_title, XyPlot{{"Working set", Scale::log2, format_bytes}, {result.unit}});
  const auto bytes = static_cast<double>(working_set_bytes(result));
  add_point(plot, run.label, run.pen,
            {bytes, *result.value, tooltip_for(run, format_bytes(bytes), marked_value(result))});
  if (const DeviceInfo* const device = find_device(*run.report, run.device); device != nullptr && device->l2_bytes) {
    const auto l2_bytes = static_cast<double>(*device->l2_bytes);
    find_or_add(plot.vertical_guides, &Guide::label, "L2 " + format_bytes(l2_bytes)).value = l2_bytes;
  }
}

// "bytes=16 memory=pinned", or the name of a result without parameters.
std::string parameters_label(const Result& result) {
  std::string label;
  for (const auto& [key, value] : result.params) label += fmt::format("{}={} ", key, format_param(value));
  return label.empty() ? result.name : trim(label);
}

void plot_memory(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (result.name == "latency") return plot_latency(run, result, charts);
  if (const auto level = find_param<std::string>(result.params, "level")) {
    return add_bar(charts, "Memory bandwidth (GB/s)", *level + " " + result.name, run, result);
  }
  add_bar(charts, fmt::format("Memory, {} ({})", result.name, result.unit), parameters_label(result), run, result);
}

void plot_result(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (is_pattern(result) || is_study({.probe = result.probe, .results = {&result}})) {
    return add_bar(charts, fmt::format("{} ({})", pattern_title(result), result.unit), parameters_label(result), run,
                   result);
  }
  if (result.probe == "memory") return plot_memory(run, result, charts);
  if (result.probe == "memcpy") return plot_transfer(run, result, charts);
  if (result.probe == "sweep") return plot_block(run, result, charts);
  if (result.probe == "matmul") return plot_matmul(run, result, charts);
  const std::string subject = result.probe == "init-cost" ? "Start-up phases"
                              : result.probe == "launch"  ? "Launch cost"
                                                          : result.probe;
  add_bar(charts, fmt::format("{} ({})", subject, result.unit), short_id(result), run, result);
}

// Blocks of several shapes can have one thread count, and a line through them all would only zigzag.
void unjoin_ambiguous_lines(Chart& chart) {
  auto* const plot = std::get_if<XyPlot>(&chart.plot);
  if (plot == nullptr) return;
  for (Series& series : plot->series) {
    std::set<double> places;
    for (const Point& point : series.points) places.insert(point.x);
    if (places.size() == series.points.size()) continue;
    series.trace = Trace::dots;
    chart.note = "Each dot is one configuration. Point at it for its name.";
  }
}

// Latency climbs in steps, and a line across sizes that were not measured would show a slope.
void unjoin_sparse_latencies(Chart& chart) {
  auto* const plot = std::get_if<XyPlot>(&chart.plot);
  if (plot == nullptr || chart.title != latency_title) return;
  for (Series& series : plot->series) {
    std::set<double> sizes;
    for (const Point& point : series.points) sizes.insert(point.x);
    const auto far_apart = [](double size, double next) { return next > 2 * size; };
    if (std::adjacent_find(sizes.begin(), sizes.end(), far_apart) == sizes.end()) continue;
    series.trace = Trace::dots;
    chart.note = "Too few sizes were measured to show the steps. cudaprobe memory measures the whole curve.";
  }
}

}  // namespace

std::vector<PlottedRun> plotted_runs(const std::vector<Report>& reports) {
  std::vector<PlottedRun> runs;
  std::set<std::string> labels;
  for (const Report& report : reports) {
    std::set<std::optional<int64_t>> devices;
    for (const Result& result : report.results) devices.insert(result.device);
    for (const auto& device : devices) {
      std::vector<std::string> parts;
      if (reports.size() > 1) parts.push_back(std::filesystem::path(report.file).stem());
      if (devices.size() > 1 && device) parts.push_back(fmt::format("GPU {}", *device));
      runs.push_back({&report, device, trim(join(parts, " ")), {runs.size(), runs.size()}});
      labels.insert(runs.back().label);
    }
  }
  // Lines are told apart by their labels.
  if (labels.size() < runs.size() || labels.contains("")) {
    for (size_t i = 0; i < runs.size(); ++i) runs[i].label = trim(fmt::format("#{} {}", i + 1, runs[i].label));
  }
  if (runs.size() == 1) runs.front().label.clear();
  return runs;
}

std::vector<Chart> plot_results(const std::vector<PlottedRun>& runs) {
  std::vector<Chart> charts;
  for (const PlottedRun& run : runs) {
    for (const Result& result : run.report->results) {
      if (result.device == run.device) plot_result(run, result, charts);
    }
  }
  std::for_each(charts.begin(), charts.end(), unjoin_ambiguous_lines);
  std::for_each(charts.begin(), charts.end(), unjoin_sparse_latencies);
  for (Chart& roofline : plot_rooflines(runs)) charts.push_back(std::move(roofline));
  // Curves are all of one height, so they line up best ahead of the bars.
  std::stable_partition(charts.begin(), charts.end(),
                        [](const Chart& chart) { return std::holds_alternative<XyPlot>(chart.plot); });
  return charts;
}

}  // namespace cudaprobe
