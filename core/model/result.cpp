#include "model/result.hpp"

#include <fmt/format.h>

#include "base/format.hpp"
#include "base/statistics.hpp"

namespace cudaprobe {
namespace {

double value_in_unit(const Result& result, double seconds) {
  if (result.unit == units::gigabytes_per_second) return result.work.bytes.value() / seconds / 1e9;
  if (result.unit == units::teraflops) return result.work.flops.value() / seconds / 1e12;
  if (result.unit == units::nanoseconds) return seconds * 1e9;
  if (result.unit == units::microseconds) return seconds * 1e6;
  if (result.unit == units::milliseconds) return seconds * 1e3;
  throw std::logic_error("no conversion from seconds to " + result.unit);
}

}  // namespace

Result make_result(std::string probe, std::string name, Params params, std::string unit) {
  Result result;
  result.id = probe + "/" + name;
  for (const auto& [key, value] : params) result.id += fmt::format("/{}={}", key, format_param(value));
  result.probe = std::move(probe);
  result.name = std::move(name);
  result.params = std::move(params);
  result.better = unit.ends_with("/s") ? Better::higher : Better::lower;
  result.unit = std::move(unit);
  return result;
}

void set_samples(Result& result, std::vector<double> seconds) {
  // No clock here resolves more digits, and reports stay small.
  constexpr int digits = 6;
  for (double& sample : seconds) sample = round_to_digits(sample, digits);
  if (seconds.empty() || median(seconds) <= 0) {
    set_failure(result, Status::failed, "the clock measured no time");
    return;
  }
  result.value = value_in_unit(result, median(seconds));
  result.noise = relative_spread(seconds);
  if (result.peak) result.share_of_peak = *result.value / *result.peak;
  result.seconds = std::move(seconds);
}

void set_failure(Result& result, Status status, std::string reason) {
  result.status = status;
  result.reason = std::move(reason);
  result.verified = status == Status::wrong_result ? std::optional(false) : std::nullopt;
  result.value = result.noise = result.share_of_peak = result.latency_seconds = std::nullopt;
  result.seconds.clear();
  result.metrics.clear();
  result.explain.reset();
  result.expectation.reset();
  result.method.stop.reset();
  if (result.sweep) result.sweep->rank.reset();
  if (result.memory) result.memory->cycles.reset();
}

bool is_measured(const Result& result) { return result.status == Status::ok && result.value.has_value(); }

bool is_failure(Status status) { return status != Status::ok && status != Status::skipped; }

bool is_cached(const Result& result) { return result.method.cache == cache_state::cached; }

std::optional<double> median_seconds(const Result& result) {
  if (result.seconds.empty()) return std::nullopt;
  return median(result.seconds);
}

std::string format_param(const ParamValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Shape>) {
          return format_shape(held);
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

std::string with_peer(const std::string& text, std::optional<int64_t> peer) {
  return peer ? fmt::format("{} with GPU {}", text, *peer) : text;
}

std::string format_value(const Result& result) {
  if (!is_measured(result)) return std::string(name_of(result.status));
  return format_number(*result.value) + " " + result.unit;
}

}  // namespace cudaprobe
