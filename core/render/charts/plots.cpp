#include "render/charts/plots.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {

void add_point(XyPlot& plot, const std::string& label, Pen pen, Point point) {
  Series& series = find_or_add(plot.series, &Series::label, label);
  series.pen = pen;
  series.points.push_back(std::move(point));
}

void add_peak(std::vector<Guide>& guides, const Result& result) {
  if (result.peak) find_or_add(guides, &Guide::label, "peak " + format_number(*result.peak)).value = *result.peak;
}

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

void add_titled_bar(std::vector<Chart>& charts, const std::string& subject, const std::string& label,
                    const PlottedRun& run, const Result& result) {
  add_bar(charts, fmt::format("{} ({})", subject, result.unit), label, run, result);
}

std::vector<PlottedRun> plotted_runs(const std::vector<const Report*>& reports) {
  std::vector<PlottedRun> runs;
  std::set<std::string> labels;
  for (const Report* report : reports) {
    std::set<std::optional<int64_t>> devices;
    for (const Result& result : report->results) devices.insert(result.device);
    for (const auto& device : devices) {
      std::vector<std::string> parts;
      if (reports.size() > 1) parts.push_back(std::filesystem::path(report->file).stem());
      if (devices.size() > 1 && device) parts.push_back(fmt::format("GPU {}", *device));
      runs.push_back({report, device, trim(join(parts, " ")), {runs.size(), runs.size()}});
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

}  // namespace cudaprobe
