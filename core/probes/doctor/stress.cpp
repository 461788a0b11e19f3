#include "probes/doctor/stress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace cudaprobe {
namespace {

Result rate_over(Result result, std::span<const StressSlice> slices) {
  constexpr size_t most_samples = 100;
  std::vector<double> seconds;
  for (const StressSlice& slice : slices) {
    seconds.insert(seconds.end(), slice.product_seconds.begin(), slice.product_seconds.end());
  }
  result.verified = true;
  result.method.clock = slices.back().clock;
  result.method.batch = 1;
  result.telemetry = slices.back().telemetry;
  set_samples(result, pick_evenly(seconds, most_samples));
  return result;
}

}  // namespace

StressRun total_stress(const std::vector<StressSlice>& slices) {
  StressRun run;
  for (const StressSlice& slice : slices) {
    run.seconds += slice.seconds;
    run.products += slice.products;
    run.wrong_products += slice.wrong_products;
    run.highest_celsius = std::max(run.highest_celsius, slice.telemetry.temperature_celsius);
    run.highest_watts = std::max(run.highest_watts, slice.watts);
    if (!slice.telemetry.throttle_reasons) continue;
    if (!run.throttle_seconds) run.throttle_seconds.emplace();
    for (const auto& [reason, share] : *slice.telemetry.throttle_reasons) {
      (*run.throttle_seconds)[reason] += share * slice.seconds;
    }
  }
  return run;
}

Result make_stress_result(const Result& multiplication, std::string name) {
  Result result = make_result("stress", std::move(name), multiplication.params, multiplication.unit);
  result.device = multiplication.device;
  result.work = multiplication.work;
  result.peak = multiplication.peak;
  result.method.cache = multiplication.method.cache;
  return result;
}

std::vector<Result> stress_results(const Result& multiplication, const std::vector<StressSlice>& slices) {
  if (slices.empty()) return {};
  const std::span all(slices);
  std::vector<Result> results{rate_over(make_stress_result(multiplication, "initial"), all.first(1))};
  if (slices.size() > 1) {
    results.push_back(
        rate_over(make_stress_result(multiplication, "sustained"), all.last(divide_up(std::ssize(slices), 4))));
  }
  const auto faulty =
      std::find_if(slices.begin(), slices.end(), [](const StressSlice& slice) { return slice.wrong_products > 0; });
  if (faulty == slices.end()) return results;
  const StressRun run = total_stress(slices);
  for (Result& result : results) {
    set_failure(result, Status::wrong_result,
                fmt::format("{} of {} products were wrong; the first had {}", run.wrong_products, run.products,
                            faulty->first_fault.value_or("wrong elements")));
  }
  return results;
}

std::vector<double> pick_evenly(const std::vector<double>& values, size_t most) {
  std::vector<double> picked(std::min(most, values.size()));
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[i * values.size() / picked.size()];
  return picked;
}

}  // namespace cudaprobe
