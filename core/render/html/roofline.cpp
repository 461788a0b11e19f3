#include "render/html/roofline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/memory_levels.hpp"
#include "analysis/ranking.hpp"
#include "model/format.hpp"

namespace cudaprobe {
namespace {

struct Roofs {
  std::map<std::string, double> terabytes_per_second;
  std::map<std::string, double> teraflops;
  std::vector<Series> kernels;
};

void raise_roof(std::map<std::string, double>& roofs, const std::string& name, const Result* result, double scale) {
  // A figure above the physical peak is no ceiling.
  if (result == nullptr || !is_measured(*result) || result->share_of_peak > 1 || *result->value <= 0) return;
  roofs[name] = std::max(roofs[name], *result->value * scale);
}

void place_kernel(Roofs& roofs, const PlottedRun& run, const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.empty()) return;
  const Result& best = *ranked.front();
  const double seconds = median_seconds(best).value_or(0);
  if (best.work.bytes <= 0 || best.work.flops <= 0 || seconds <= 0) return;
  const double intensity = *best.work.flops / *best.work.bytes;
  const double rate = *best.work.flops / seconds / 1e12;
  const std::string label = run.label.empty() ? best.name : fmt::format("{} ({})", best.name, run.label);
  const std::string tooltip = fmt::format("{}, block {}: {} TFLOP/s at {} FLOP per byte", label,
                                          configuration_label(best), format_number(rate), format_number(intensity));
  roofs.kernels.push_back({label, {}, {{intensity, rate, tooltip}}, Trace::dots});
}

void gather_roofs(Roofs& roofs, const PlottedRun& run, const ResultGroup& group) {
  if (group.probe == "sweep") place_kernel(roofs, run, group);
  if (group.probe == "memory") {
    for (const char* operation : {"read", "write", "copy", "triad"}) {
      const Result* const stream = measured_bandwidth(group, operation, "device");
      if (stream != nullptr && !is_cached(*stream))
        raise_roof(roofs.terabytes_per_second, "device memory", stream, 1e-3);
    }
    raise_roof(roofs.terabytes_per_second, "L2", measured_bandwidth(group, "read", "l2"), 1e-3);
  }
  for (const Result* result : group.results) {
    const std::string dtype = find_param<std::string>(result->params, "dtype").value_or("");
    const bool at_full_speed = result->name == "tuned" || result->name == "cublas";
    if (group.probe == "matmul" && at_full_speed && (dtype == "fp32" || dtype == "bf16"))
      raise_roof(roofs.teraflops, dtype, result, 1);
    if (group.subject == "sweep/fma" && !run.report->swept && result->unit == units::teraflops)
      raise_roof(roofs.teraflops, "fp32", result, 1);
  }
}

Chart draw_roofs(const std::string& title, Roofs roofs) {
  const auto highest = [](const std::map<std::string, double>& rates) {
    return std::max_element(rates.begin(), rates.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->second;
  };
  const double top = highest(roofs.teraflops);
  double left = 0.1;
  double right = 4 * top / roofs.terabytes_per_second.at("device memory");
  for (const Series& kernel : roofs.kernels) {
    left = std::min(left, kernel.points[0].x);
    right = std::max(right, kernel.points[0].x);
  }
  XyPlot plot{{"FLOP per byte", Scale::log10}, {"TFLOP/s", Scale::log10}};
  const auto add_roof = [&](const std::string& label, double x0, double y0, double x1, double y1) {
    plot.series.push_back({label, {}, {{x0, y0, label}, {x1, y1, label}}, Trace::line});
  };
  for (const auto& [name, rate] : roofs.terabytes_per_second) {
    add_roof(fmt::format("{}, {} GB/s", name, format_number(rate * 1e3)), left, left * rate, top / rate, top);
  }
  for (const auto& [name, rate] : roofs.teraflops) {
    add_roof(fmt::format("{}, {} TFLOP/s", name, format_number(rate)), rate / highest(roofs.terabytes_per_second), rate,
             right, rate);
  }
  plot.series.insert(plot.series.end(), roofs.kernels.begin(), roofs.kernels.end());
  for (size_t i = 0; i < plot.series.size(); ++i) plot.series[i].pen = {i};
  return {title, plot, "The lines are the highest rates measured. Each dot is a sweep's best block."};
}

}  // namespace

std::vector<Chart> plot_rooflines(const std::vector<PlottedRun>& runs) {
  std::map<std::string, Roofs> by_model;
  for (const PlottedRun& run : runs) {
    const DeviceInfo* const device = find_device(*run.report, run.device);
    if (device == nullptr || !device->name) continue;
    for (const ResultGroup& group : group_results(run.report->results)) {
      if (group.device == run.device) gather_roofs(by_model[*device->name], run, group);
    }
  }
  std::vector<Chart> charts;
  for (auto& [model, roofs] : by_model) {
    if (!roofs.terabytes_per_second.contains("device memory") || roofs.teraflops.empty()) continue;
    charts.push_back(draw_roofs(by_model.size() > 1 ? "Roofline, " + model : "Roofline", std::move(roofs)));
  }
  return charts;
}

}  // namespace cudaprobe
