#include "judge/peaks_as_run.hpp"

#include <algorithm>

#include "model/architecture.hpp"

namespace cudaprobe {
namespace {

bool outruns_reported_clock(const DeviceInfo& device) {
  const std::string name = device.name.value_or("");
  return device.integrated == true || name.find("GeForce") != std::string::npos ||
         name.find("RTX") != std::string::npos;
}

void set_peak(Result& result, std::optional<double> peak) {
  if (peak == result.peak) return;
  result.peak = peak;
  result.share_of_peak = peak && result.value ? std::optional(*result.value / *peak) : std::nullopt;
}

}  // namespace

Link link_under_load(const std::vector<Result>& results, int64_t device, const Criteria& criteria) {
  Link link;
  for (const Result& result : results) {
    if (result.device != device || !result.telemetry || result.telemetry->readings < 2 ||
        criteria.of(result.probe).sensing(result) != Sensing::in_repeat) {
      continue;
    }
    link.generation = std::max(link.generation, result.telemetry->pcie_generation);
    link.width = std::max(link.width, result.telemetry->pcie_width);
  }
  return link;
}

bool is_narrowed_by_host(const DeviceInfo& device, const Link& loaded) {
  constexpr int64_t fewest_lanes = 8;
  return device.virtual_machine == true && loaded.width >= fewest_lanes && loaded.width < device.pcie_max_width;
}

std::optional<double> peak_at_measured_clock(const Result& result, const DeviceInfo* device) {
  if (!result.peak || result.unit != units::teraflops || device == nullptr || device->sm_clock_khz <= 0)
    return result.peak;
  // Jetson Thor runs at one and a half times the clock that it reports, which is the most that is known.
  constexpr double highest_clock_ratio = 1.6;
  const auto mhz = result.telemetry ? result.telemetry->sm_clock_mhz : std::nullopt;
  const bool is_past = result.value > *result.peak;
  if (!mhz || result.telemetry->readings == 0) {
    const bool may_be_real =
        is_past && outruns_reported_clock(*device) && result.value < highest_clock_ratio * *result.peak;
    return may_be_real ? std::nullopt : result.peak;
  }
  // A tensor peak that is rated below the boost clock stays the datasheet's until a result is past it.
  const bool is_tensor = result.peak > device->peaks.fp32_tflops && device->peaks.tensor_clock_khz > 0;
  const int64_t rated_khz = is_tensor && is_past ? *device->peaks.tensor_clock_khz : *device->sm_clock_khz;
  return *result.peak * std::max(1.0, static_cast<double>(*mhz) * 1e3 / static_cast<double>(rated_khz));
}

void set_peaks_as_run(Report& report, const Criteria& criteria) {
  for (const DeviceInfo& device : report.devices) {
    const Link link = link_under_load(report.results, device.index, criteria);
    for (Result& result : report.results) {
      if (result.device != device.index || !result.peak) continue;
      if (result.peak == device.peaks.pcie_gb_per_second && is_narrowed_by_host(device, link)) {
        set_peak(result, pcie_gb_per_second(device.pcie_max_generation.value_or(0), *link.width));
      } else {
        set_peak(result, peak_at_measured_clock(result, &device));
      }
    }
  }
}

}  // namespace cudaprobe
