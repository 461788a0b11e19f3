#include "counters/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/advice_parts.hpp"

namespace cudaprobe {
namespace {

using FoundCause = std::optional<SlowdownCause>;

constexpr double share_at_limit = 0.8;
constexpr double notable_share = 0.2;
constexpr double threads_per_warp = 32;

std::string whole_percent(double share) { return format_percent(share, 0); }

// In bytes of L1's time: a wavefront of shared memory takes as long as a full line.
double l1_traffic(const Counters& counters) {
  constexpr double line_bytes = 128;
  return sector_bytes * (counters.load_requests * counters.load_sectors_per_request +
                         counters.store_requests * counters.store_sectors_per_request) +
         counters.local_memory_bytes + line_bytes * counters.shared_wavefronts;
}

// What share of the limiter's load comes from `bytes` of needless traffic at L1. It is none where a cache absorbs them.
double cost_of_traffic(const KernelProfile& profile, const Limiter& limiter, double bytes) {
  const Counters& counters = profile.counters;
  const double at_l1 = bytes / std::max(1.0, l1_traffic(counters));
  if (at_l1 < notable_share) return 0;
  const auto share_of = [&](double moved) { return unrequested_bytes(counters, moved) / std::max(1.0, moved); };
  switch (limiter.bottleneck) {
    case Bottleneck::dram:
      return share_of(counters.dram_bytes);
    case Bottleneck::l2:
    case Bottleneck::unknown:
      return share_of(counters.l2_from_sm_bytes);
    case Bottleneck::l1:
      return at_l1;
    case Bottleneck::latency:
      return at_l1 * std::max(stall_share(*profile.result, {"lg_throttle"}),
                              stall_share(*profile.result, {"long_scoreboard", "lg_throttle", "drain"}) *
                                  std::max(share_of(counters.l2_from_sm_bytes), counters.l1_busy_ratio));
    default:
      return 0;
  }
}

FoundCause find_uncoalesced(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const ExcessSectors excess = excess_sectors(counters);
  const double cost = cost_of_traffic(profile, limiter, excess.bytes());
  if (cost < notable_share) return std::nullopt;
  std::vector<std::string> parts;
  const auto add = [&](const char* access, double sectors, double each, double ideal) {
    if (sectors >= notable_share * (excess.of_loads + excess.of_stores))
      parts.push_back(fmt::format("a warp's {} touches {:.1f} sectors where {:.1f} would do", access, each, ideal));
  };
  add("load", excess.of_loads, counters.load_sectors_per_request, counters.load_ideal_sectors_per_request);
  add("store", excess.of_stores, counters.store_sectors_per_request, counters.store_ideal_sectors_per_request);
  return SlowdownCause{"uncoalesced", "uncoalesced accesses",  join(parts, ", and "), advice_on::uncoalesced,
                       cost,          LineCost::excess_sectors};
}

FoundCause find_local_memory(const KernelProfile& profile, const Limiter& limiter) {
  const double bytes = profile.counters.local_memory_bytes;
  const double cost = cost_of_traffic(profile, limiter, bytes);
  if (cost < notable_share) return std::nullopt;
  const SweepFacts facts = profile.result->sweep.value_or(SweepFacts{});
  const std::string evidence = fmt::format("{} go to and from local memory, beside {} of global accesses",
                                           format_bytes(bytes), format_bytes(profile.counters.requested_bytes));
  const bool spills = facts.spill_bytes > 0;
  return SlowdownCause{spills ? "spills" : "local_memory",
                       spills ? "register spills" : "local memory",
                       evidence,
                       advice_for_local_memory(facts),
                       cost,
                       LineCost::local_memory};
}

FoundCause find_excess_traffic(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const auto enough = sufficient_bytes(profile);
  const double requested = counters.dram_bytes - unrequested_bytes(counters, counters.dram_bytes);
  if (limiter.bottleneck != Bottleneck::dram || !enough || requested < 1.5 * *enough) return std::nullopt;
  return SlowdownCause{
      "excess_traffic",
      "excess traffic",
      profile.result->work.bytes
          ? fmt::format("it moves {} at device memory, {} the stated {}", format_bytes(counters.dram_bytes),
                        times(counters.dram_bytes / *enough), format_bytes(*enough))
          : fmt::format("it reads {} from device memory, though all its buffers hold {}",
                        format_bytes(counters.dram_read_bytes), format_bytes(*enough)),
      "Reuse data while it is near: work in tiles that fit shared memory or L2, or fuse the passes over it.",
      (requested - *enough) / counters.dram_bytes,
      LineCost::sectors};
}

// The counter also takes a few percent of collisions with L1's own fills for conflicts.
FoundCause find_bank_conflicts(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const double ways = counters.shared_wavefronts / std::max(1.0, counters.shared_wavefronts - counters.bank_conflicts);
  const bool waits_for_shared = stall_share(*profile.result, {"mio_throttle", "short_scoreboard"}) >= notable_share;
  const bool matters = limiter.bottleneck == Bottleneck::l1 || (limiter.is_latency() && waits_for_shared);
  if (!matters || ways < 1.25 || counters.bank_conflict_cycles_ratio < 0.15) return std::nullopt;
  return SlowdownCause{
      "bank_conflicts",
      "bank conflicts",
      fmt::format("{} of them make shared memory work {} as long, and take {} of the cycles",
                  format_large_count(counters.bank_conflicts), times(ways),
                  whole_percent(counters.bank_conflict_cycles_ratio)),
      counters.atomic_bank_conflicts > counters.bank_conflicts / 2
          ? "Most come from atomics on the same words. Combine values within a warp first, or keep several copies."
          : advice_on::bank_conflicts,
      counters.bank_conflict_cycles_ratio,
      LineCost::bank_conflicts};
}

FoundCause find_atomic_contention(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const double hottest = counters.l2_atomic_busy_ratio;
  const bool matters = limiter.bottleneck == Bottleneck::l2_atomics || limiter.is_latency();
  if (!matters || hottest < 0.25 || hottest < 4 * counters.l2_busy_ratio) return std::nullopt;
  return SlowdownCause{"atomic_contention",
                       "contended atomics",
                       fmt::format("they keep one slice of L2 busy for {} of the time, while the average slice has {}",
                                   whole_percent(hottest), whole_percent(counters.l2_busy_ratio)),
                       "Combine values within a warp or in shared memory first, and send one atomic for each block.",
                       hottest,
                       LineCost::atomics};
}

FoundCause find_idle_threads(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  // Where tensor cores do the work, single threads feed them on purpose.
  if (profile.uses_tensor_cores() || !(limiter.is_compute() || limiter.is_latency())) return std::nullopt;
  // Bounds checks and the steps of a reduction predicate up to 40% away, with no divergence.
  const double unpredicated = counters.unpredicated_threads_per_instruction;
  const bool is_predicated = unpredicated < 0.55 * counters.active_threads_per_instruction;
  const double active = is_predicated ? unpredicated : counters.active_threads_per_instruction;
  const double used = active / threads_per_warp;
  if (used > (limiter.is_compute() ? 0.75 : 0.55)) return std::nullopt;

  const std::string evidence = fmt::format("only {:.1f} of a warp's 32 threads run the average instruction", active);
  const double threads = threads_per_block(*profile.result);
  const double filled = threads / (threads_per_warp * std::ceil(threads / threads_per_warp));
  if (used > 0.8 * filled && filled < 1) {
    return SlowdownCause{
        "partial_warps",          "partly filled warps", evidence, advice_on::partial_warps, 1 - used, {},
        LaunchChange::whole_warps};
  }
  return SlowdownCause{"divergent", "divergence", evidence, advice_on::divergence, 1 - used, LineCost::idle_threads};
}

// How a grid fits on the GPU.
struct Waves {
  double blocks;
  double sms;
  double occupancy;
  double blocks_at_once;

  double count() const { return blocks / blocks_at_once; }
};

std::optional<Waves> waves_of(const KernelProfile& profile) {
  const auto& facts = profile.result->sweep;
  if (!facts || !facts->grid || !(facts->occupancy > 0)) return std::nullopt;
  const auto sms = static_cast<double>(profile.device->sm_count.value());
  const double warps = *facts->occupancy * static_cast<double>(profile.device->max_warps_per_sm.value());
  return Waves{
      static_cast<double>(volume(*facts->grid)), sms, *facts->occupancy,
      sms * std::max(1.0, std::round(warps / std::ceil(threads_per_block(*profile.result) / threads_per_warp)))};
}

// The share of the time that is lost when this many rounds of equal work take a whole number of rounds.
double lost_to_rounding(double rounds) { return 1 - rounds / std::ceil(rounds); }

bool lacks_warps(const KernelProfile& profile, const Limiter& limiter) {
  const bool has_room =
      limiter.is_latency() || (limiter.bottleneck == Bottleneck::dram && limiter.busy < share_at_limit);
  return has_room && !profile.uses_tensor_cores() &&
         stall_share(*profile.result, {"long_scoreboard", "short_scoreboard", "wait", "barrier"}) >= 0.5;
}

FoundCause find_idle_sms(const KernelProfile& profile, const Limiter& limiter) {
  const auto waves = waves_of(profile);
  if (!waves || (limiter.bottleneck == Bottleneck::dram && limiter.busy >= share_at_limit)) return std::nullopt;
  if (limiter.bottleneck == Bottleneck::l2_atomics) return std::nullopt;
  const Counters& counters = profile.counters;
  const double idle = 1 - counters.sm_active_ratio;
  const std::string blocks = format_count(static_cast<size_t>(waves->blocks), "block");
  const std::string idle_sms = fmt::format("the average SM is idle for {} of the time", whole_percent(idle));
  // A thread that runs a few dozen instructions has no work to give away.
  const double warps = waves->blocks * std::ceil(threads_per_block(*profile.result) / threads_per_warp);
  const std::string more_blocks =
      counters.warp_instructions / warps < 64
          ? fmt::format(
                "Its threads do little each, so only a larger problem, or several in one launch, would give the "
                "{} blocks that fill the GPU.",
                waves->blocks_at_once)
          : fmt::format("Share the work among more threads: {} blocks of this size fill the GPU.",
                        waves->blocks_at_once);
  if (waves->blocks <= (1 - notable_share) * waves->sms && idle >= notable_share) {
    return SlowdownCause{"small_grid",
                         "too few blocks",
                         fmt::format("it has {} for {} SMs, so {}", blocks, waves->sms, idle_sms),
                         more_blocks,
                         idle,
                         {},
                         LaunchChange::more_threads};
  }
  if (waves->count() <= 0.5 && lacks_warps(profile, limiter)) {
    return SlowdownCause{
        "small_grid",
        "too few blocks",
        fmt::format("it has {} where {} fit at once, so occupancy is {} instead of {}", blocks, waves->blocks_at_once,
                    whole_percent(counters.achieved_occupancy), whole_percent(waves->occupancy)),
        more_blocks,
        1 - waves->count(),
        {},
        LaunchChange::more_threads};
  }

  const std::string smaller_blocks = "Use more and shorter blocks, or a grid that is a multiple of what fits at once.";
  const double last_wave = waves->count() > 1 ? lost_to_rounding(waves->count()) : 0;
  const std::string fit = fmt::format("its {} are {:.2f} waves of {}", blocks, waves->count(), waves->blocks_at_once);
  if (idle >= notable_share) {
    const double per_sm = waves->blocks / waves->sms;
    if (std::max(last_wave, lost_to_rounding(per_sm)) < 0.6 * idle) {
      return SlowdownCause{"uneven_blocks", "uneven blocks", idle_sms + ", waiting for the longest blocks",
                           "Split the long items over several blocks, or start them first.", idle};
    }
    const std::string share = fmt::format("its {} are {:.2f} for each of {} SMs", blocks, per_sm, waves->sms);
    return SlowdownCause{"last_wave",
                         "a costly last wave",
                         fmt::format("{}, so {}", last_wave > 0 ? fit : share, idle_sms),
                         smaller_blocks,
                         idle,
                         {},
                         LaunchChange::more_blocks};
  }
  // A thin last wave can keep every SM active, and still leave it short of warps.
  const double unfilled = 1 - counters.achieved_occupancy * counters.sm_active_ratio / waves->occupancy;
  if (std::min(last_wave, unfilled) < notable_share || !lacks_warps(profile, limiter)) return std::nullopt;
  return SlowdownCause{"last_wave",
                       "a costly last wave",
                       fmt::format("{}, and occupancy is {} instead of {}", fit,
                                   whole_percent(counters.achieved_occupancy), whole_percent(waves->occupancy)),
                       smaller_blocks,
                       std::min(last_wave, unfilled),
                       {},
                       LaunchChange::more_blocks};
}

FoundCause find_low_occupancy(const KernelProfile& profile, const Limiter& limiter) {
  const auto waves = waves_of(profile);
  const double achieved = profile.counters.achieved_occupancy;
  if (!waves || waves->count() <= 0.5 || achieved > 0.5 || !lacks_warps(profile, limiter)) return std::nullopt;
  SlowdownCause cause{.code = finding_code::low_occupancy, .name = "low occupancy", .cost = 1 - achieved};
  if (achieved < waves->occupancy / 2 && waves->count() >= 4) {
    cause.evidence = fmt::format("it is {} where {} would fit, so warps end faster than they are replaced",
                                 whole_percent(achieved), whole_percent(waves->occupancy));
    cause.advice = "Give each block more work, and its warps equal shares of it.";
    cause.change = LaunchChange::larger_blocks;
    return cause;
  }
  if (waves->occupancy > 0.5) return std::nullopt;
  const SweepFacts& facts = *profile.result->sweep;
  cause.evidence = fmt::format("it is {}, and {}", whole_percent(achieved), describe_occupancy_limit(facts));
  cause.advice = advice_for_occupancy(facts);
  cause.change = LaunchChange::higher_occupancy;
  return cause;
}

FoundCause find_launch_overhead(const KernelProfile& profile, const Limiter& /*limiter*/) {
  const double running = profile.counters.sm_active_seconds;
  constexpr double longest_overhead_seconds = 10e-6;
  if (running > 0.6 * profile.seconds || profile.seconds - running > longest_overhead_seconds) return std::nullopt;
  return SlowdownCause{
      "launch_overhead", "launch overhead",
      fmt::format("the SMs run for only {} of its {}", format_seconds(running), format_seconds(profile.seconds)),
      advice_on::launch_overhead, 1 - running / profile.seconds};
}

FoundCause find_serial_work(const KernelProfile& profile, const Limiter& limiter) {
  const Counters& counters = profile.counters;
  const double busy_sms = counters.sm_active_ratio * static_cast<double>(profile.device->sm_count.value());
  const double busy_warps = counters.achieved_occupancy * static_cast<double>(profile.device->max_warps_per_sm.value());
  if (counters.active_threads_per_instruction > 1.5 || busy_sms > 1.5 || busy_warps > 1.5) return std::nullopt;
  if (FoundCause too_short = find_launch_overhead(profile, limiter)) return too_short;
  const bool combines = counters.load_requests >= 16 * std::max(1.0, counters.store_requests);
  return SlowdownCause{
      "serial",
      "serial work",
      fmt::format("one thread does it all, with {} and {}",
                  format_count(static_cast<size_t>(counters.load_requests), "load"),
                  format_count(static_cast<size_t>(counters.store_requests), "store")),
      combines ? "Write a reduction: let each thread combine a part, and then combine the threads' results. "
                 "cub::DeviceReduce does that."
               : "Give each iteration of its loop to a thread. If each builds on the last, write a scan, as "
                 "cub::DeviceScan does.",
      1,
      LineCost::time};
}

}  // namespace

std::string describe_occupancy_limit(const SweepFacts& facts) {
  const std::string limit = replace_all(facts.occupancy_limiter.value_or(""), "+", " and ");
  return fmt::format("the limit on {} allows {}", replace_all(limit, "shared", "shared memory"),
                     whole_percent(facts.occupancy.value_or(0)));
}

std::string advice_for_occupancy(const SweepFacts& facts) {
  const auto is_by = [&](const char* limit) {
    return facts.occupancy_limiter.value_or("").find(limit) != std::string::npos;
  };
  return is_by("shared")      ? "Use less shared memory for each thread."
         : is_by("registers") ? "Use fewer registers, for example through __launch_bounds__, as long as none spill."
                              : "Use larger blocks.";
}

std::string advice_for_local_memory(const SweepFacts& facts) {
  const std::string for_spills =
      "Allow more registers through __launch_bounds__ or -maxrregcount, or keep fewer values live.";
  const std::string for_arrays =
      "Index a thread's own arrays only with constants, in unrolled loops, so that they stay in registers.";
  return !facts.spill_bytes ? for_arrays + " " + for_spills : *facts.spill_bytes > 0 ? for_spills : for_arrays;
}

double threads_per_block(const Result& result) {
  const auto in_block = static_cast<double>(volume(find_param<Shape>(result.params, "block").value_or(Shape{})));
  return find_metric(result, threads_per_block_metric).value_or(in_block);
}

std::vector<SlowdownCause> find_causes(const KernelProfile& profile, const Limiter& limiter) {
  // Its idle threads and SMs are no causes of their own.
  if (FoundCause serial = find_serial_work(profile, limiter)) return {std::move(*serial)};
  std::vector<SlowdownCause> causes;
  for (const auto find :
       {find_uncoalesced, find_local_memory, find_excess_traffic, find_bank_conflicts, find_atomic_contention,
        find_idle_threads, find_idle_sms, find_low_occupancy, find_launch_overhead}) {
    if (FoundCause cause = find(profile, limiter)) causes.push_back(std::move(*cause));
  }
  std::ranges::stable_sort(causes, std::greater{}, &SlowdownCause::cost);
  constexpr size_t most_causes = 3;
  if (causes.size() > most_causes) causes.resize(most_causes);
  return causes;
}

bool is_at_its_limit(const KernelProfile& profile, const Limiter& limiter) {
  if (overall_share(profile, limiter) < share_at_limit || !find_causes(profile, limiter).empty()) return false;
  if (limiter.bottleneck == Bottleneck::dram)
    return needed_bytes(profile) >= (1 - notable_share) * profile.counters.dram_bytes;
  // Caches and issue slots are also filled by work that a better kernel avoids. L2 is excused by data that starts
  // there.
  const double data_bytes = profile.result->work.bytes.value_or(profile.metric(buffer_bytes_metric));
  return limiter.is_arithmetic() || (limiter.bottleneck == Bottleneck::l2 && is_cached(*profile.result) &&
                                     profile.counters.l2_from_sm_bytes <= 1.5 * data_bytes);
}

std::string format_large_count(double count) {
  if (count >= 1e12) return format_number(count / 1e12) + " trillion";
  if (count >= 1e9) return format_number(count / 1e9) + " billion";
  return count >= 1e6 ? format_number(count / 1e6) + " million" : fmt::format("{:.0f}", count);
}

}  // namespace cudaprobe
