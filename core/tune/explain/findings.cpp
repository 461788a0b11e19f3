#include "tune/explain/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "counters/causes.hpp"
#include "judge/advice_parts.hpp"
#include "model/labels.hpp"
#include "tune/explain/lines.hpp"
#include "tune/explain/other_rows.hpp"
#include "tune/explain/without_counters.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/study_advice.hpp"

namespace cudaprobe {
namespace {

// The other launch that the sweep's conclusion names, or null. Both lists have the fastest first.
const Result* compared_launch(const std::vector<const Result*>& ranked, const std::vector<const Result*>& references) {
  if (!references.empty()) return references.front();
  if (original_among(ranked) != nullptr) return &recommended(ranked);
  const auto customary = std::ranges::find_if(
      ranked, [](const Result* row) { return volume(sweep_params(*row).block.value_or(Shape{})) == 256; });
  return customary == ranked.end() ? nullptr : *customary;
}

// Nothing where device memory may be the limit and cannot be judged.
std::optional<double> most_speedup(const KernelProfile& profile, const Limiter& limiter) {
  if (!profile.judges_dram && !limiter.is_compute()) return std::nullopt;
  const double floor_seconds = is_at_its_limit(profile, limiter) ? overall_share(profile, limiter) * profile.seconds
                                                                 : find_floor(profile, limiter).seconds;
  constexpr double shortest_seconds = 1e-9;
  return std::max(1.0, profile.seconds / std::max(floor_seconds, shortest_seconds));
}

// A launch that moves less, as one with a squarer tile may, can beat what this launch's own counters allow.
std::optional<double> unbeaten_speedup(const KernelProfile& profile, const OtherRows& others) {
  const auto bound = most_speedup(profile, find_limiter(profile));
  const Result* const faster = others.faster();
  return faster != nullptr && bound < profile.seconds / seconds_of(*faster) ? std::nullopt : bound;
}

// These need no more than their own counters, so a GPU that lacks others still gets them.
void add_rates(Result& row, const DeviceInfo& device, const OtherRows& others) {
  const auto add = [&](const char* name, double value) { row.metrics[name] = round_to_digits(value, 4); };
  const auto moved = find_metric(row, "dram_bytes");
  if (moved) {
    const double rate = *moved / seconds_of(row) / 1e9;
    add("dram_gb_per_second", rate);
    if (device.peaks.memory_gb_per_second > 0) add("dram_share_of_peak", rate / *device.peaks.memory_gb_per_second);
  }
  if (const auto types = arithmetic_of(row, device); !types.empty()) {
    const double rate = types.front().flops / seconds_of(row) / 1e12;
    add("achieved_tflops", rate);
    if (types.front().peak_tflops > 0) add("arithmetic_share_of_peak", rate / *types.front().peak_tflops);
    if (moved > 0) add("flops_per_dram_byte", types.front().flops / *moved);
  }
  const auto profile = profile_of(row, device);
  if (profile && profile->judges_dram) {
    row.metrics["needed_bytes"] = std::round(needed_bytes(*profile));
    add("needed_gb_per_second", needed_bytes(*profile) / profile->seconds / 1e9);
  }
  if (const auto bound = profile ? unbeaten_speedup(*profile, others) : std::nullopt) add("max_speedup_ratio", *bound);
}

std::string share_of_peak_text(double share) { return format_percent(share, share < 0.095 ? 1 : 0) + " of peak"; }

std::string describe_traffic(const KernelProfile& profile) {
  if (!profile.judges_dram) {
    return fmt::format("{} moves {} between the SMs and L2. Device memory is not judged, since {}.",
                       launch_as_subject(*profile.result), format_bytes(profile.counters.l2_from_sm_bytes),
                       find_metric(*profile.result, "dram_bytes") ? "its peak is unknown" : "it has no counters here");
  }
  const auto traffic = [&](double bytes) {
    const double rate = bytes / profile.seconds;
    return fmt::format("{} ({} GB/s, {})", format_bytes(bytes), format_number(rate / 1e9),
                       share_of_peak_text(rate / profile.peak_bytes_per_second()));
  };
  const double moved = profile.counters.dram_bytes;
  std::string text = fmt::format("{} moves {} at device memory", launch_as_subject(*profile.result), traffic(moved));
  // Device memory also sees some kilobytes of code and of the driver's own.
  constexpr double smallest_waste_bytes = 1 << 20;
  if (const double needed = needed_bytes(profile); needed < 0.8 * moved && moved - needed > smallest_waste_bytes)
    text += ", but needs only " + traffic(needed);
  return text + ".";
}

Finding describe_work(const KernelProfile& profile) {
  const double moved = profile.counters.dram_bytes;
  std::string text = describe_traffic(profile);
  const auto types = arithmetic_of(*profile.result, *profile.device);
  if (types.empty()) return {finding_code::measured_work, Severity::info, text};
  const Arithmetic& main = types.front();
  text += fmt::format(" It does {} TFLOP/s in {}", format_number(profile.metric("achieved_tflops")), main.type);
  if (main.peak_tflops > 0) {
    text += fmt::format(" ({})", share_of_peak_text(profile.metric("arithmetic_share_of_peak")));
    if (moved > 0) {
      text += fmt::format(", at {} FLOP per byte where the roofline's ridge is {}", format_number(main.flops / moved),
                          format_number(*main.peak_tflops * 1e12 / profile.peak_bytes_per_second()));
    }
  }
  return {finding_code::measured_work, Severity::info, text + "."};
}

std::string describe_latency(const KernelProfile& profile, const Limiter& limiter) {
  std::string text =
      fmt::format("It is limited by {}: the busiest {}, {}, is at {}.", limiter_name(limiter),
                  limiter.is_latency() ? "unit" : "other unit", limiter.unit, format_percent(limiter.busy, 0));
  std::vector<std::string> waits;
  for (const Stall& stall : stalls_of(*profile.result)) {
    if (waits.size() < 2 && stall.share >= 0.1)
      waits.push_back(
          fmt::format("{} of their time for {} ({})", format_percent(stall.share, 0), stall.waits_for, stall.name));
  }
  return waits.empty() ? text : fmt::format("{} Warps wait {}.", text, join(waits, ", and "));
}

// For a kernel that is not done, where no cause says more.
Advice advice_for_limiter(const KernelProfile& profile, const Limiter& limiter) {
  switch (limiter.bottleneck) {
    case Bottleneck::latency: {
      const auto stalls = stalls_of(*profile.result);
      return stalls.empty() || stalls.front().share < 0.2 ? Advice{} : stalls.front().advice;
    }
    case Bottleneck::unknown:
      return "Compare its rate with that of 'cudaprobe bench memory': if they are close, memory is the limit.";
    case Bottleneck::dram:
      if (limiter.busy >= 0.8) return "Move fewer bytes.";
      return "Keep more bytes in flight, with 16-byte accesses or several items for each thread. A small problem also "
             "loses a few microseconds to starting and ending.";
    case Bottleneck::l2:
      return "Reuse data within an SM, through shared memory or larger tiles.";
    case Bottleneck::l2_atomics:
      return "Combine values within a warp or a block before the atomic.";
    case Bottleneck::l1:
      return "Reuse loaded values in registers, by giving each thread several outputs, and use 16-byte accesses.";
    case Bottleneck::issue:
      return "Run fewer instructions: give each thread more items, and take index arithmetic and divisions out of "
             "loops.";
    default:
      return "Keep that unit fed: unroll the main loop, and overlap it with the loads.";
  }
}

Finding describe_limiter(const KernelProfile& profile, const Limiter& limiter) {
  if (limiter.has_no_unit()) return {limiter.code(), Severity::info, describe_latency(profile, limiter)};
  const bool some_sms_idle = limiter.busy - overall_share(profile, limiter) > 0.1;
  return {limiter.code(), Severity::info,
          fmt::format("It is limited by {}, at {} of peak{}.", limiter.unit, format_percent(limiter.busy, 0),
                      some_sms_idle ? " while an SM has work" : "")};
}

std::optional<Finding> describe_headroom(const KernelProfile& profile, const Limiter& limiter,
                                         const OtherRows& others) {
  const auto bound = unbeaten_speedup(profile, others);
  const Result* const faster = others.faster();
  const std::string shown = faster == nullptr ? "" : others.describe_gain(*faster);
  if (!bound)
    return faster == nullptr ? std::nullopt : std::optional(Finding{finding_code::headroom, Severity::info, shown});
  if (!is_at_its_limit(profile, limiter)) {
    const TimeFloor floor = find_floor(profile, limiter);
    return Finding{
        finding_code::headroom, Severity::info,
        trim(fmt::format("The kernel could be at most {} as fast: {} takes {} of its {}. {}", times(*bound),
                         floor.reason, format_seconds(floor.seconds), format_seconds(profile.seconds), shown))};
  }
  const std::string rest = fmt::format("peak itself would be at most {} faster.", format_percent(*bound - 1, 0));
  if (faster != nullptr) return Finding{finding_code::headroom, Severity::info, shown + " The " + rest};
  const char* const way_out = !limiter.is_arithmetic()                 ? "move fewer bytes"
                              : limiter.bottleneck == Bottleneck::fp64 ? "do less in fp64"
                                                                       : "do less of that arithmetic";
  return Finding{finding_code::at_limit, Severity::info,
                 fmt::format("It is done, unless it can {}: the {}", way_out, rest)};
}

std::vector<Finding> explain_in_full(const KernelProfile& profile, const OtherRows& others) {
  const Limiter limiter = find_limiter(profile);
  const std::vector<SlowdownCause> causes = find_causes(profile, limiter);
  std::vector<Finding> findings{describe_work(profile), describe_limiter(profile, limiter)};
  if (causes.empty() && !is_at_its_limit(profile, limiter))
    findings.back().advice = advice_for_limiter(profile, limiter);
  for (const SlowdownCause& cause : causes) {
    Finding finding{cause.code, Severity::info, fmt::format("{}: {}.", as_sentence_start(cause.name), cause.evidence),
                    others.advice_for(cause)};
    place_cause(finding, *profile.result, cause.on_lines);
    findings.push_back(std::move(finding));
  }
  add_line_findings(findings, *profile.result);
  if (auto headroom = describe_headroom(profile, limiter, others)) findings.push_back(std::move(*headroom));
  return findings;
}

std::vector<const Result*> profiled_rows(const std::vector<const Result*>& rows) {
  std::vector<const Result*> profiled = fastest_first(rows);
  std::erase_if(profiled, [](const Result* row) { return !has_counters(*row); });
  return profiled;
}

std::vector<Finding> explain_ranking(const Report& report, const DeviceInfo& device, const ResultGroup& ranking,
                                     const std::vector<const Result*>& references) {
  std::vector<Finding> findings;
  std::vector<KernelProfile> diagnosed;
  for (const Result* row : fastest_first(ranking.results)) {
    if (!row->explain) continue;
    const auto in_full = profile_of(*row, device);
    const OtherRows others(report, ranking, *row);
    findings = in_full ? explain_in_full(*in_full, others) : explain_without_counters(*row, device, others);
    if (in_full) diagnosed.push_back(*in_full);
  }
  std::vector<const Result*> rows = profiled_rows(ranking.results);
  std::ranges::copy(profiled_rows(references), std::back_inserter(rows));
  const Result* const compared = choose_explained_rows(report, ranking, references).compared;
  for (const Result* row : rows) {
    if (const auto obstacle = profile_obstacle(*row)) {
      findings.push_back({finding_code::counters_unavailable, Severity::warning,
                          fmt::format("The counters do not explain {}: {}.", result_label(*row), *obstacle),
                          "Its metrics hold what was read. If another program uses this GPU, run it again alone. "
                          "Nsight Compute may know other counters."});
    } else if (!row->explain) {
      findings.push_back(describe_other_row(profile_of(*row, device).value(), diagnosed, row == compared));
    }
  }
  return findings;
}

}  // namespace

ExplainedRows choose_explained_rows(const Report& report, const ResultGroup& ranking,
                                    const std::vector<const Result*>& references) {
  const auto ranked = fastest_first(ranking.results);
  if (ranked.empty()) return {};
  const Result* const original = original_among(ranked);
  ExplainedRows rows{original != nullptr ? original : &recommended(ranked),
                     compared_launch(ranked, fastest_first(references))};
  if (is_study(report, ranking))
    rows = {ranked.front(), is_tile_study_name(ranked.front()->name) ? cost_models_choice(ranked) : ranked.back()};
  if (rows.compared == rows.in_full) rows.compared = nullptr;
  return rows;
}

std::vector<Finding> explain_sweeps(Report& report, const ResultGroup& group) {
  const DeviceInfo* const device = find_device(report, group.device);
  if (device == nullptr) return {};
  std::vector<Finding> findings;
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    const std::vector<ResultGroup> rankings = split_group(sweep, sweep_group);
    const auto is_own = [](const ResultGroup& ranking) { return !sweep_params(*ranking.results.front()).against; };
    for (const ResultGroup& ranking : rankings) {
      for (const Result* row : profiled_rows(ranking.results)) {
        add_rates(report.results[static_cast<size_t>(row - report.results.data())], *device,
                  OtherRows(report, ranking, *row));
      }
      if (!is_own(ranking)) continue;
      const auto reference = std::ranges::find(rankings, ranking.subject + "/against", &ResultGroup::subject);
      const auto size = sweep_params(*ranking.results.front()).size;
      const bool names_size = size && std::ranges::count_if(rankings, is_own) > 1;
      for (Finding& finding :
           explain_ranking(report, *device, ranking,
                           reference == rankings.end() ? std::vector<const Result*>{} : reference->results)) {
        if (names_size) finding.message.insert(0, fmt::format("At size {}: ", format_shape(*size)));
        add_about(sweep, std::move(finding), findings);
      }
    }
  }
  return findings;
}

}  // namespace cudaprobe
