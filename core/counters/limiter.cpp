#include "counters/limiter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace cudaprobe {
namespace {

// Device memory gives little more than 90% of its peak to any kernel, so it starts to limit earlier.
constexpr double limiting_dram_share = 0.6;
constexpr double limiting_unit_share = 0.7;

// Broadcasts among coalesced loads can reach 1.83 times the ideal, and a stride of two elements gives 2.
double scattered_sectors(double requests, double sectors_each, double ideal_each) {
  constexpr double scattered_ratio = 1.9;
  return sectors_each >= scattered_ratio * ideal_each ? requests * (sectors_each - ideal_each) : 0;
}

std::vector<Limiter> all_units(const KernelProfile& profile) {
  using enum Bottleneck;
  const Counters& counters = profile.counters;
  return {{dram, "device memory", profile.dram_share()},
          {l2_atomics, "L2's atomic unit", counters.l2_atomic_busy_ratio},
          {l1, "L1 and shared memory", counters.l1_busy_ratio},
          {fma, "the multiply-add pipe", counters.fma_busy_ratio},
          {fp64, "the fp64 pipe", counters.fp64_busy_ratio},
          {alu, "the integer and logic pipe", counters.alu_busy_ratio},
          {sfu, "the special-function unit", counters.sfu_busy_ratio},
          {tensor, "the tensor cores", profile.uses_tensor_cores() ? counters.tensor_busy_ratio : 0},
          {l2, profile.judges_dram ? "L2" : "L2 or the memory behind it", counters.l2_busy_ratio},
          {issue, "instruction issue", counters.issue_busy_ratio}};
}

std::vector<Limiter> candidate_limiters(const KernelProfile& profile) {
  const Counters& counters = profile.counters;
  std::vector<Limiter> units = all_units(profile);
  const auto drop = [&](Bottleneck unit) { units.erase(std::ranges::find(units, unit, &Limiter::bottleneck)); };
  // All of device memory's traffic passes through L2, which then reads up to a third busier than memory itself.
  if (counters.l2_busy_ratio <= 4 * profile.dram_share() / 3) drop(Bottleneck::l2);
  // A full pipe also fills the issue slots, and says more.
  const auto explains_issue = [&](const Limiter& unit) {
    return unit.is_arithmetic() && unit.busy >= std::max(limiting_unit_share, counters.issue_busy_ratio - 0.1);
  };
  if (std::ranges::any_of(units, explains_issue)) drop(Bottleneck::issue);
  return units;
}

}  // namespace

const char* Limiter::code() const {
  if (bottleneck == Bottleneck::unknown) return "limiter_unknown";
  return is_latency() ? "latency_bound" : is_compute() ? "compute_bound" : "memory_bound";
}

bool KernelProfile::uses_tensor_cores() const {
  // Plain fp16 arithmetic and moves can also go through that pipe.
  const auto types = arithmetic_of(*result, *device);
  return std::ranges::any_of(types, [](const Arithmetic& one) { return one.type.starts_with("tensor"); }) ||
         (counters.tensor_busy_ratio >= 0.2 && metric("fp16_flops") == 0);
}

std::optional<std::string> profile_obstacle(const Result& result) {
  if (const auto missing = missing_metrics(result); !missing.empty())
    return fmt::format("this GPU gave no counters for {}", join_words(missing));
  // The two clocks differ by some microseconds, and a power limit slows only the timed runs.
  constexpr double slack_seconds = 10e-6;
  const double timed = median_seconds(result).value();
  const double profiled = result.metrics.at("profiled_seconds");
  if (std::max(timed, profiled) <= 1.5 * std::min(timed, profiled) + slack_seconds) return std::nullopt;
  return fmt::format("it took {} under the profiler and {} when timed, so the counters describe another run",
                     format_seconds(profiled), format_seconds(timed));
}

std::optional<KernelProfile> profile_of(const Result& result, const DeviceInfo& device) {
  if (!has_counters(result) || profile_obstacle(result)) return std::nullopt;
  const bool judges_dram = result.metrics.contains("dram_bytes") && device.peaks.memory_gb_per_second > 0;
  Counters counters = counters_of(result).value();
  if (!judges_dram) counters.dram_bytes = counters.dram_read_bytes = counters.dram_write_bytes = 0;
  return KernelProfile{&result, &device, counters, median_seconds(result).value(), judges_dram};
}

ExcessSectors excess_sectors(const Counters& counters) {
  return {scattered_sectors(counters.load_requests, counters.load_sectors_per_request,
                            counters.load_ideal_sectors_per_request),
          scattered_sectors(counters.store_requests, counters.store_sectors_per_request,
                            counters.store_ideal_sectors_per_request)};
}

// TMA and textures move bytes that no counter shows as requested, so a mere surplus proves nothing.
double unrequested_bytes(const Counters& counters, double moved_bytes) {
  constexpr double sectors_per_line = 4;
  const double explicable = sectors_per_line * excess_sectors(counters).bytes() + counters.local_memory_bytes;
  return std::clamp(moved_bytes - counters.requested_bytes, 0.0, explicable);
}

std::optional<double> sufficient_bytes(const KernelProfile& profile) {
  constexpr double far_more = 1.5;
  const Counters& counters = profile.counters;
  if (const auto stated = profile.result->work.bytes)
    return counters.dram_bytes > far_more * *stated ? stated : std::nullopt;
  // Reads alone, since a kernel that works in place rightly moves its buffers twice.
  const auto held = find_metric(*profile.result, buffer_bytes_metric);
  return held > 0 && counters.dram_read_bytes > far_more * *held ? held : std::nullopt;
}

double needed_bytes(const KernelProfile& profile) {
  const double moved = profile.counters.dram_bytes;
  return std::min({moved - unrequested_bytes(profile.counters, moved), profile.result->work.bytes.value_or(moved),
                   sufficient_bytes(profile).value_or(moved)});
}

Limiter find_limiter(const KernelProfile& profile) {
  const std::vector<Limiter> units = candidate_limiters(profile);
  const auto pressure = [](const Limiter& unit) {
    return unit.busy + (unit.bottleneck == Bottleneck::dram ? limiting_unit_share - limiting_dram_share : 0);
  };
  if (const Limiter& first = *std::ranges::max_element(units, {}, pressure); pressure(first) >= limiting_unit_share)
    return first;
  Limiter busiest = *std::ranges::max_element(units, {}, &Limiter::busy);
  const bool waits_for_memory = stall_share(*profile.result, {"long_scoreboard", "lg_throttle", "drain"}) >= 0.2;
  busiest.bottleneck = !profile.judges_dram && waits_for_memory ? Bottleneck::unknown : Bottleneck::latency;
  return busiest;
}

bool shares_limiter(const KernelProfile& one, const KernelProfile& other) {
  constexpr double small_gap = 0.1;
  if (std::abs(std::log(one.seconds / other.seconds)) > small_gap) return false;
  const auto busy = [](const KernelProfile& profile, const std::string& unit) {
    const std::vector<Limiter> units = all_units(profile);
    const auto found = std::ranges::find(units, unit, &Limiter::unit);
    return found == units.end() ? 0 : found->busy;
  };
  return std::ranges::all_of(
      std::array{find_limiter(one).unit, find_limiter(other).unit},
      [&](const std::string& unit) {  // Less than a fifth is no change among the main counters either.
        const auto [lower, higher] = std::minmax({busy(one, unit), busy(other, unit)});
        return higher - lower < std::max(small_gap, 0.2 * higher);
      });
}

double overall_share(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  if (limiter.bottleneck == Bottleneck::dram) return limiter.busy;
  // Of the profiled run: a power limit lowers the clock of the timed ones, and not their share of busy cycles.
  const double running = counters.sm_active_seconds / counters.profiled_seconds;
  const bool is_in_sm = limiter.is_compute() || limiter.bottleneck == Bottleneck::l1;
  return is_in_sm ? limiter.busy * counters.sm_active_ratio * running : limiter.busy;
}

TimeFloor find_floor(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const double bytes = needed_bytes(profile);
  TimeFloor floor{profile.judges_dram ? bytes / profile.peak_bytes_per_second() : 0,
                  fmt::format("moving {} at the memory's peak", format_bytes(bytes))};
  const auto raise = [&](double seconds, std::string reason) {
    if (seconds > floor.seconds) floor = {seconds, std::move(reason)};
  };
  for (const Arithmetic& one : arithmetic_of(*profile.result, *profile.device)) {
    if (one.peak_tflops > 0)
      raise(one.flops / (*one.peak_tflops * 1e12), fmt::format("its {} arithmetic at peak", one.type));
  }
  constexpr double longest_launch_seconds = 3e-6;
  raise(std::min(longest_launch_seconds, profile.seconds - counters.sm_active_seconds), "the launch alone");
  // Integers and special functions have no rated peak, so their pipe's busy time stands in.
  const double full_warps = counters.unpredicated_threads_per_instruction / 32;
  const double pipe_seconds = overall_share(profile, limiter) * full_warps * profile.seconds;
  if (limiter.is_arithmetic() && pipe_seconds > 2 * floor.seconds) raise(pipe_seconds, "its work in " + limiter.unit);
  return floor;
}

}  // namespace cudaprobe
