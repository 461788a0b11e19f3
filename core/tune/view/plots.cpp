#include "tune/view/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "counters/counters.hpp"
#include "model/labels.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/study_advice.hpp"

namespace cudaprobe {
namespace {

void plot_block(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (result.status != Status::ok) return;
  std::string subject = sweep_params(result).against.value_or(result.name);
  if (const auto size = sweep_params(result).size) subject += ", size " + format_shape(*size);
  const Axis threads_axis{"Threads per block", Scale::log2};
  const auto threads = static_cast<double>(volume(sweep_params(result).block.value_or(Shape{})));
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

// What the counters saw, which can differ from the stated work. It also adds the peaks to hold that against.
Work counted_work(Roofs& roofs, const Result& result, const DeviceInfo& device) {
  const auto types = arithmetic_of(result, device);
  if (types.empty()) return result.work;
  if (device.peaks.memory_gb_per_second > 0) roofs.peak_terabytes_per_second = *device.peaks.memory_gb_per_second / 1e3;
  if (types.front().peak_tflops > 0) roofs.peak_teraflops[types.front().type] = *types.front().peak_tflops;
  return {find_metric(result, "dram_bytes"), types.front().flops};
}

void place_kernel(Roofs& roofs, const PlottedRun& run, const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.empty()) return;
  const auto profiled = std::ranges::find_if(ranked, [](const Result* row) { return has_counters(*row); });
  const Result& best = profiled == ranked.end() ? *ranked.front() : **profiled;
  const DeviceInfo* const device = find_device(*run.report, best.device);
  const Work work = has_counters(best) && device != nullptr ? counted_work(roofs, best, *device) : best.work;
  const double seconds = median_seconds(best).value_or(0);
  if (!(work.bytes > 0 && work.flops > 0) || seconds <= 0) return;
  const double intensity = *work.flops / *work.bytes;
  const double rate = *work.flops / seconds / 1e12;
  const std::string name = sweep_params(best).against.value_or(best.name);
  const std::string label = run.label.empty() ? name : fmt::format("{} ({})", name, run.label);
  const std::string tooltip = fmt::format("{}, block {}: {} TFLOP/s at {} FLOP per byte", label,
                                          configuration_label(best), format_number(rate), format_number(intensity));
  roofs.kernels.push_back({label, {}, {{intensity, rate, tooltip}}, Trace::dots});
}

}  // namespace

void sweep_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    const bool study = is_study(*run.report, sweep);
    for (const Result* result : sweep.results) {
      if (study) {
        add_titled_bar(charts, result->name, result_label(*result), run, *result);
      } else {
        plot_block(run, *result, charts);
      }
    }
  }
}

void sweep_roofs(const PlottedRun& run, const ResultGroup& group, Roofs& roofs) {
  for (const ResultGroup& sweep : split_group(group, sweep_group)) place_kernel(roofs, run, sweep);
  for (const Result* result : group.results) {
    const bool is_builtin_fma = result->name == "fma" && find_swept_file(*run.report, result->name) == nullptr;
    if (is_builtin_fma && result->unit == units::teraflops) raise_roof(roofs.teraflops, "fp32", result, 1);
  }
}

}  // namespace cudaprobe
