#include "judge/telemetry_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "model/format.hpp"

namespace cudaprobe {
namespace {

// A passing reason moves no median.
bool persisted(const Telemetry& telemetry, const std::string& reason) {
  if (!telemetry.throttle_reasons || !telemetry.throttle_reasons->contains(reason)) return false;
  // The hardware slowdown also shows for an instant whenever the clocks change.
  if (reason == "hw-slowdown") return telemetry.readings >= 3 && telemetry.throttle_reasons->at(reason) > 0.5;
  return telemetry.throttle_reasons->at(reason) >= 0.25;
}

bool slowed_by_heat(const Telemetry& seen) { return persisted(seen, "sw-thermal") || persisted(seen, "hw-thermal"); }

bool slowed_by_supply(const Telemetry& seen) {
  return persisted(seen, "power-brake") || (persisted(seen, "hw-slowdown") && !slowed_by_heat(seen));
}

// The results of one GPU that have telemetry.
class WatchedResults {
 public:
  WatchedResults(const std::vector<Result>& results, const DeviceInfo& device) {
    for (const Result& result : results) {
      if (result.device == device.index && result.telemetry) results_.push_back(&result);
    }
  }

  WatchedResults where(const std::function<bool(const Result&, const Telemetry&)>& holds) const {
    WatchedResults kept = *this;
    std::erase_if(kept.results_, [&](const Result* result) { return !holds(*result, *result->telemetry); });
    return kept;
  }

  bool empty() const { return results_.empty(); }

  template <class T>
  std::optional<T> highest(std::optional<T> Telemetry::*field) const {
    std::optional<T> most;
    for (const Result* result : results_) most = std::max(most, *result->telemetry.*field);
    return most;
  }

  std::string clock_note() const {
    std::optional<int64_t> lowest;
    for (const Result* result : results_) {
      if (const auto mhz = result->telemetry->lowest_sm_clock_mhz) lowest = std::min(lowest.value_or(*mhz), *mhz);
    }
    return lowest ? fmt::format(", with the SM clock as low as {} MHz", *lowest) : "";
  }

  // "launch/enqueue and 3 other cases"
  std::string names() const {
    const std::string& first = results_.front()->id;
    return results_.size() == 1 ? first
                                : fmt::format("{} and {}", first, format_count(results_.size() - 1, "other case"));
  }

 private:
  std::vector<const Result*> results_;
};

std::optional<Finding> flag_heat(const WatchedResults& all) {
  const auto slowed = all.where([](const Result&, const Telemetry& seen) { return slowed_by_heat(seen); });
  if (slowed.empty()) return std::nullopt;
  const auto celsius = slowed.highest(&Telemetry::temperature_celsius);
  return Finding{
      "thermal_slowdown", Severity::warning,
      fmt::format("The GPU slowed down from heat{} during {}{}.", celsius ? fmt::format(" (up to {} C)", *celsius) : "",
                  slowed.names(), slowed.clock_note()),
      "Those figures read low. Check the fans, the airflow and the temperature of the room."};
}

std::optional<Finding> flag_supply(const WatchedResults& all) {
  const auto slowed = all.where([](const Result&, const Telemetry& seen) { return slowed_by_supply(seen); });
  if (slowed.empty()) return std::nullopt;
  return Finding{
      "hardware_slowdown", Severity::warning,
      fmt::format("A hardware slowdown or the power brake held the GPU back during {}{}.", slowed.names(),
                  slowed.clock_note()),
      "Those figures read low. Check the power supplies, the GPU's power cables and the server's event log."};
}

std::optional<Finding> flag_low_clock(const WatchedResults& all, const DeviceInfo& device, const Criteria& criteria) {
  if (!device.sm_clock_khz) return std::nullopt;
  // Default application clocks reach down to about three quarters of the boost clock.
  const int64_t floor_mhz = *device.sm_clock_khz / 1000 * 2 / 3;
  const auto slow = all.where([&](const Result& result, const Telemetry& seen) {
    // A GPU may rightly stay at a low clock for copies, launches and short runs.
    const bool loads_sms = criteria.of(result.probe).sensing(result) == Sensing::during_kernels && seen.readings >= 3;
    // On a small card the power cap can more than halve the clock, but it stops there.
    const bool capped = persisted(seen, "power-cap") && seen.sm_clock_mhz >= floor_mhz / 2;
    const bool has_other_cause = capped || slowed_by_heat(seen) || slowed_by_supply(seen);
    return loads_sms && !has_other_cause && seen.sm_clock_mhz && seen.sm_clock_mhz < floor_mhz;
  });
  if (slow.empty()) return std::nullopt;
  return Finding{
      "low_clock", Severity::warning,
      fmt::format("The SMs ran at no more than {} of {} MHz during {}, which neither the power cap nor heat explains.",
                  *slow.highest(&Telemetry::sm_clock_mhz), *device.sm_clock_khz / 1000, slow.names()),
      "The clocks may be locked; nvidia-smi -q -d CLOCK shows them. An administrator can release them with "
      "nvidia-smi -rgc."};
}

// An idle link drops its generation and its width, so only readings taken during a large copy count.
std::optional<Finding> flag_link(const WatchedResults& all, const DeviceInfo& device, const Criteria& criteria) {
  if (!device.peaks.pcie_gb_per_second) return std::nullopt;
  const auto copies = all.where([&](const Result& result, const Telemetry& seen) {
    return criteria.of(result.probe).sensing(result) == Sensing::in_repeat && seen.readings >= 2;
  });
  const auto generation = copies.highest(&Telemetry::pcie_generation);
  const auto width = copies.highest(&Telemetry::pcie_width);
  if (!generation || !width) return std::nullopt;
  const std::string message =
      fmt::format("Under load the link ran at {}, though it can do {}.", *format_link(generation, width),
                  format_link(device.pcie_max_generation, device.pcie_max_width).value_or("more"));
  if (width < device.pcie_max_width) {
    return Finding{"pcie_link_narrow", Severity::warning, message,
                   "Reseat the card and its riser, and check that the slot has all its lanes wired and shares none."};
  }
  if (generation >= device.pcie_max_generation) return std::nullopt;
  return Finding{"pcie_link_slow", Severity::warning, message,
                 "Check the slot's speed and power saving in the firmware, and reseat the card and its riser."};
}

std::optional<Finding> flag_sharing(const WatchedResults& all) {
  const char* const advice =
      "nvidia-smi shows who is using the GPU. Measure again when it is idle, or choose another "
      "with --device.";
  const auto preempted =
      all.where([](const Result&, const Telemetry& seen) { return seen.preempted_share >= notable_preempted_share; });
  if (!preempted.empty()) {
    return Finding{
        "gpu_shared", Severity::warning,
        fmt::format("Another process took up to {} of the GPU's time around {}, so do not rely on the figures.",
                    format_percent(*preempted.highest(&Telemetry::preempted_share), 0), preempted.names()),
        advice};
  }
  const auto shared = all.where([](const Result&, const Telemetry& seen) { return seen.other_processes > 0; });
  if (shared.empty()) return std::nullopt;
  const int64_t count = *shared.highest(&Telemetry::other_processes);
  const std::string who = count == 1 ? "Another process" : fmt::format("{} other processes", count);
  const auto busy = shared.where([](const Result&, const Telemetry& seen) { return seen.others_idle != true; });
  if (busy.empty()) {
    return Finding{"gpu_held", Severity::info, who + " had the GPU open, but showed no activity.",
                   "If a figure looks low, measure again with the GPU to yourself."};
  }
  return Finding{"gpu_shared", Severity::warning,
                 fmt::format("{} used the GPU around {}, so the figures may read low.", who, busy.names()), advice};
}

}  // namespace

std::vector<Finding> judge_telemetry(const std::vector<Result>& results, const DeviceInfo& device,
                                     const Criteria& criteria) {
  const WatchedResults all(results, device);
  std::vector<Finding> findings;
  for (const auto& finding : {flag_sharing(all), flag_heat(all), flag_supply(all),
                              flag_low_clock(all, device, criteria), flag_link(all, device, criteria)}) {
    if (!finding) continue;
    findings.push_back(*finding);
    findings.back().device = device.index;
  }
  return findings;
}

}  // namespace cudaprobe
