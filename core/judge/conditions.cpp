#include "judge/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/telemetry_rules.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {

Conditions conditions_of(const Result& result, Sensing sensing, const Link& link) {
  const auto narrow = [](std::optional<int64_t> reading) {
    return static_cast<int>(std::clamp<int64_t>(reading.value_or(0), 0, INT16_MAX));
  };
  Conditions conditions;
  if (result.method.host_buffers || sensing == Sensing::in_repeat) {
    conditions.pcie_generation = narrow(link.generation);
    conditions.pcie_width = narrow(link.width);
  }
  if (!result.telemetry) return conditions;
  const Telemetry& seen = *result.telemetry;
  conditions.was_shared = seen.preempted_share >= notable_preempted_share;
  if (sensing != Sensing::during_kernels) return conditions;
  conditions.celsius = narrow(seen.temperature_celsius);
  conditions.slowed_by_heat = slowed_by_heat(seen);
  conditions.slowed_by_supply = slowed_by_supply(seen);
  // A reading taken after the run shows an idle GPU's clocks.
  if (seen.readings == 0) return conditions;
  conditions.sm_clock_mhz = narrow(seen.sm_clock_mhz);
  conditions.memory_clock_mhz = narrow(seen.memory_clock_mhz);
  return conditions;
}

Conditions usual_conditions(const std::vector<Conditions>& all) {
  Conditions usual;
  for (int Conditions::*reading : {&Conditions::sm_clock_mhz, &Conditions::memory_clock_mhz, &Conditions::celsius,
                                   &Conditions::pcie_generation, &Conditions::pcie_width}) {
    std::vector<int> known;
    for (const Conditions& one : all) {
      if (one.*reading > 0) known.push_back(one.*reading);
    }
    const auto middle = known.begin() + std::ssize(known) / 2;
    std::ranges::nth_element(known, middle);
    if (!known.empty()) usual.*reading = *middle;
  }
  return usual;
}

std::optional<std::string> likely_cause(const Conditions& own, const Conditions& usual) {
  // Healthy cards differ by less than these.
  constexpr double lowest_usual_share = 0.96;
  constexpr int widest_usual_celsius = 20;
  const auto is_low = [&](int Conditions::*reading) {
    return own.*reading > 0 && own.*reading < lowest_usual_share * usual.*reading;
  };
  std::vector<std::string> causes;
  if (own.was_shared) causes.emplace_back("another process");
  if (is_low(&Conditions::sm_clock_mhz))
    causes.push_back(fmt::format("SM clock {} MHz, not {}", own.sm_clock_mhz, usual.sm_clock_mhz));
  if (is_low(&Conditions::memory_clock_mhz))
    causes.push_back(fmt::format("memory clock {} MHz, not {}", own.memory_clock_mhz, usual.memory_clock_mhz));
  if (usual.celsius > 0 && own.celsius > usual.celsius + widest_usual_celsius) {
    causes.push_back(fmt::format("temperature {} C, not {}", own.celsius, usual.celsius));
  } else if (own.slowed_by_heat) {
    causes.emplace_back("a thermal slowdown");
  }
  if (own.slowed_by_supply) causes.emplace_back("a hardware slowdown");
  if (is_low(&Conditions::pcie_generation) || is_low(&Conditions::pcie_width)) {
    causes.push_back(fmt::format("PCIe Gen{} x{}, not Gen{} x{}", own.pcie_generation, own.pcie_width,
                                 usual.pcie_generation, usual.pcie_width));
  }
  return causes.empty() ? std::nullopt : std::optional(join(causes, "; "));
}

}  // namespace cudaprobe
