#include "judge/conclusions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/format.hpp"
#include "judge/conditions.hpp"
#include "model/labels.hpp"

namespace cudaprobe {
namespace {

// A passing reason moves no median.
bool persisted(const Telemetry& telemetry, const std::string& reason) {
  if (!telemetry.throttle_reasons || !telemetry.throttle_reasons->contains(reason)) return false;
  // The hardware slowdown also shows for an instant whenever the clocks change.
  if (reason == "hw-slowdown") return telemetry.readings >= 3 && telemetry.throttle_reasons->at(reason) > 0.5;
  return telemetry.throttle_reasons->at(reason) >= 0.25;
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

  // "Launch in a graph and 3 other cases"
  std::string names() const {
    const std::string first = result_label(*results_.front());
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
      finding_code::thermal_slowdown, Severity::warning,
      fmt::format("The GPU slowed down from heat{} during {}{}.", celsius ? fmt::format(" (up to {} C)", *celsius) : "",
                  slowed.names(), slowed.clock_note()),
      "Those figures read low. Check the fans, the airflow and the temperature of the room."};
}

std::optional<Finding> flag_supply(const WatchedResults& all) {
  const auto slowed = all.where([](const Result&, const Telemetry& seen) { return slowed_by_supply(seen); });
  if (slowed.empty()) return std::nullopt;
  return Finding{
      finding_code::hardware_slowdown, Severity::warning,
      fmt::format("A hardware slowdown or the power brake held the GPU back during {}{}.", slowed.names(),
                  slowed.clock_note()),
      "Those figures read low. Check the power supplies, the GPU's power cables and the server's event log."};
}

// The sensor of the draw lags, so a short case cannot show that it stayed low.
bool is_draw_known(const Telemetry& seen) {
  constexpr int64_t fewest_readings = 8;
  return seen.capped_watts && seen.power_limit_watts && seen.readings >= fewest_readings;
}

bool cap_explains_clock(const Telemetry& seen, int64_t boost_mhz) {
  constexpr double near_the_limit = 0.8;
  if (!seen.throttle_reasons || !seen.throttle_reasons->contains("power-cap")) return false;
  // On a small card the cap can more than halve the clock, but it stops there.
  if (seen.sm_clock_mhz < boost_mhz / 3) return false;
  if (!persisted(seen, "power-cap")) return seen.sm_clock_mhz >= boost_mhz * 2 / 3;
  return !is_draw_known(seen) || *seen.capped_watts >= near_the_limit * *seen.power_limit_watts;
}

std::optional<Finding> flag_low_clock(const WatchedResults& all, const DeviceInfo& device, const Criteria& criteria) {
  if (!device.sm_clock_khz) return std::nullopt;
  const int64_t boost_mhz = *device.sm_clock_khz / 1000;
  // Before Ampere, default application clocks hold some cards at about three quarters of the boost clock.
  const int64_t floor_mhz = sm_version(device) >= 80 ? boost_mhz * 4 / 5 : boost_mhz * 2 / 3;
  const auto slow = all.where([&](const Result& result, const Telemetry& seen) {
    // A GPU may rightly stay at a low clock for copies, launches and short runs.
    const bool loads_sms = criteria.of(result.probe).sensing(result) == Sensing::during_kernels && seen.readings >= 3;
    const bool has_other_cause = cap_explains_clock(seen, boost_mhz) || slowed_by_heat(seen) || slowed_by_supply(seen);
    return loads_sms && !has_other_cause && seen.sm_clock_mhz && seen.sm_clock_mhz < floor_mhz;
  });
  if (slow.empty()) return std::nullopt;
  const std::string ran = fmt::format("The SMs ran at no more than {} of {} MHz during {}",
                                      *slow.highest(&Telemetry::sm_clock_mhz), boost_mhz, slow.names());
  const auto capped = slow.where([](const Result&, const Telemetry& seen) { return persisted(seen, "power-cap"); });
  if (capped.empty()) {
    return Finding{
        finding_code::low_clock, Severity::warning,
        ran + ". Neither the power cap nor heat explains that, so the clocks look locked.",
        "nvidia-smi -q -d CLOCK shows them. An administrator can release them with nvidia-smi -rgc and -rac."};
  }
  const auto watts = capped.highest(&Telemetry::capped_watts);
  const auto limit = capped.highest(&Telemetry::power_limit_watts);
  return Finding{
      finding_code::low_clock, Severity::warning,
      fmt::format("{}, under the power cap{}.", ran,
                  watts && limit ? fmt::format(", at a draw of {:.0f} of {:.0f} W", *watts, *limit) : ""),
      "Look at the power limit with nvidia-smi -q -d POWER, and for a cap or a failed supply in the server's "
      "event log. If the limit is far above the draw, reset the GPU."};
}

std::optional<Finding> flag_link(const Link& link, const DeviceInfo& device) {
  if (!device.peaks.pcie_gb_per_second || !link.generation || !link.width) return std::nullopt;
  const std::string message =
      fmt::format("Under load the link ran at {}, though it can do {}.", *format_link(link.generation, link.width),
                  format_link(device.pcie_max_generation, device.pcie_max_width).value_or("more"));
  const bool by_host = is_narrowed_by_host(device, link);
  if (link.width < device.pcie_max_width && !by_host) {
    return Finding{finding_code::pcie_link_narrow, Severity::warning, message,
                   "Reseat the card and its riser, and check that the slot has all its lanes wired and shares none."};
  }
  if (link.generation < device.pcie_max_generation) {
    return Finding{finding_code::pcie_link_slow, Severity::warning, message,
                   "Check the slot's speed and power saving in the firmware, and reseat the card and its riser."};
  }
  if (!by_host) return std::nullopt;
  return Finding{
      finding_code::pcie_link_narrow, Severity::info, message,
      is_laptop_gpu(device)
          ? "Many laptops are wired that way, so copies are held to the link as it runs."
          : "Some cloud machines are built that way, so copies are held to the link as it runs. 'cudaprobe fleet' "
            "lists a link that is narrower than its peers'."};
}

std::optional<Finding> flag_link_fault(const char* code, const std::optional<std::string>& fault) {
  if (!fault) return std::nullopt;
  return Finding{code, Severity::warning, fmt::format("During this run, {}.", *fault),
                 "Its signal is poor. Reseat the card, and check its riser or cable."};
}

std::optional<Finding> flag_sharing(const WatchedResults& all) {
  const char* const advice =
      "nvidia-smi shows who is using the GPU. Measure again when it is idle, or choose another "
      "with --device.";
  const auto preempted =
      all.where([](const Result&, const Telemetry& seen) { return seen.preempted_share >= notable_preempted_share; });
  if (!preempted.empty()) {
    return Finding{
        finding_code::gpu_shared, Severity::warning,
        fmt::format("Another process took up to {} of the GPU's time around {}, so do not rely on the figures.",
                    format_percent(*preempted.highest(&Telemetry::preempted_share), 0), preempted.names()),
        advice};
  }
  const auto shared = all.where([](const Result&, const Telemetry& seen) { return seen.other_processes > 0; });
  if (shared.empty()) return std::nullopt;
  const int64_t count = *shared.highest(&Telemetry::other_processes);
  const std::string who = count == 1 ? "Another process" : fmt::format("{} other processes", count);
  const auto busy = shared.where([](const Result&, const Telemetry& seen) { return was_shared(seen); });
  if (busy.empty()) {
    return Finding{finding_code::gpu_held, Severity::info, who + " had the GPU open, but showed no activity.",
                   "If a figure looks low, measure again with the GPU to yourself."};
  }
  return Finding{finding_code::gpu_shared, Severity::warning,
                 fmt::format("{} used the GPU around {}, so the figures may read low.", who, busy.names()), advice};
}

}  // namespace

bool was_shared(const Telemetry& seen) {
  return seen.preempted_share >= notable_preempted_share || (seen.other_processes > 0 && seen.others_idle != true);
}

bool slowed_by_heat(const Telemetry& seen) { return persisted(seen, "sw-thermal") || persisted(seen, "hw-thermal"); }

bool slowed_by_supply(const Telemetry& seen) {
  return persisted(seen, "power-brake") || (persisted(seen, "hw-slowdown") && !slowed_by_heat(seen));
}

std::vector<Finding> judge_telemetry(const std::vector<Result>& results, const DeviceInfo& device,
                                     const Criteria& criteria) {
  const WatchedResults all(results, device);
  std::vector<Finding> findings;
  for (const auto& finding :
       {flag_sharing(all), flag_heat(all), flag_supply(all), flag_low_clock(all, device, criteria),
        flag_link(link_under_load(results, device.index, criteria), device),
        flag_link_fault(finding_code::pcie_link_changed, link_change(results, device.index, criteria)),
        flag_link_fault(finding_code::pcie_replays, link_replays(results, device.index))}) {
    if (!finding) continue;
    findings.push_back(*finding);
    findings.back().device = device.index;
  }
  return findings;
}

}  // namespace cudaprobe
