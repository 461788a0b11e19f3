#include "tune/explain/without_counters.hpp"

#include <fmt/format.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/advice_parts.hpp"
#include "tune/explain/lines.hpp"
#include "tune/finding_codes.hpp"

namespace cudaprobe {
namespace {

Finding estimate_traffic(const Result& row, const DeviceInfo& device) {
  std::string text = fmt::format("{} takes {}.", launch_as_subject(row), format_seconds(seconds_of(row)));
  const auto bytes = row.work.bytes ? row.work.bytes : find_metric(row, buffer_bytes_metric);
  if (!(bytes > 0)) return {finding_code::estimated_work, Severity::info, text};
  const double rate = *bytes / seconds_of(row) / 1e9;
  const auto peak = device.peaks.memory_gb_per_second;
  const std::string amount = (row.work.bytes ? "the stated " : "its buffers' ") + format_bytes(*bytes);
  if (peak > 0 && rate > *peak) {
    text += fmt::format(" That is too short to move {} at device memory, so it uses only a part, or finds it in L2.",
                        amount);
  } else {
    text += fmt::format(" If it moves {} once, that is {} GB/s{}.", amount, format_number(rate),
                        peak > 0 ? fmt::format(", {} of the memory's peak", format_percent(rate / *peak, 0)) : "");
  }
  return {finding_code::estimated_work, Severity::info, text};
}

// Each test asks for a large share of all that the kernel does of that kind, so that a short prologue is no cause.
std::vector<SlowdownCause> counted_waste(const LineCounts& all) {
  constexpr double sectors_per_wavefront = 4;
  const double l1_sectors = all.global_sectors + all.local_sectors + sectors_per_wavefront * all.shared_wavefronts;
  const auto is_notable = [&](double sectors) { return sectors > 0.2 * l1_sectors; };
  std::vector<SlowdownCause> causes;
  if (is_notable(cost_in(all, LineCost::excess_sectors)) && all.global_sectors >= 1.9 * all.ideal_global_sectors) {
    causes.push_back({.name = "uncoalesced accesses",
                      .evidence = fmt::format("they touch {} the sectors that they need",
                                              times(all.global_sectors / all.ideal_global_sectors)),
                      .advice = advice_on::uncoalesced,
                      .on_lines = LineCost::excess_sectors});
  }
  if (is_notable(sectors_per_wavefront * cost_in(all, LineCost::bank_conflicts))) {
    causes.push_back({.name = "bank conflicts",
                      .evidence = fmt::format("shared memory works {} as long",
                                              times(all.shared_wavefronts / all.ideal_shared_wavefronts)),
                      .advice = advice_on::bank_conflicts,
                      .on_lines = LineCost::bank_conflicts});
  }
  return causes;
}

std::vector<SlowdownCause> possible_causes(const Result& row, const DeviceInfo& device) {
  const SweepFacts facts = row.sweep.value_or(SweepFacts{});
  const SourceProfile* const source = source_profile_of(row);
  const LineCounts all = source == nullptr ? LineCounts{} : source->total;
  const int64_t blocks = facts.grid ? volume(*facts.grid) : 0;
  const double threads = threads_per_block(row);
  if (seconds_of(row) < 5e-6) {
    return {{.name = "launch overhead",
             .evidence = "an empty kernel takes a few microseconds too",
             .advice = advice_on::launch_overhead}};
  }
  if (blocks == 1 && threads == 1) {
    return {{.name = "serial work",
             .evidence = "it has one thread",
             .advice = "Share its loop among threads. If the loop combines values, write a reduction."}};
  }

  std::vector<SlowdownCause> causes = counted_waste(all);
  // Without counts, only the compiler's spills are a sign: a stack may belong to a path that never runs.
  const bool spills = facts.spill_bytes > 0;
  if (all.warp_instructions > 0 ? all.local_sectors > 0.25 * all.global_sectors : spills) {
    causes.push_back({.name = spills ? "register spills" : "local memory",
                      .evidence = fmt::format("each thread has {} bytes of stack", facts.local_bytes.value_or(0)),
                      .advice = advice_for_local_memory(facts),
                      .on_lines = LineCost::local_memory});
  }
  if (threads < 32) {
    causes.push_back({.name = "partly filled warps",
                      .evidence = fmt::format("a block has {} of a warp's 32 threads", threads),
                      .advice = advice_on::partial_warps,
                      .change = LaunchChange::whole_warps});
  } else if (all.thread_instructions > 0 && all.thread_instructions < 16 * all.warp_instructions) {
    causes.push_back({.name = "divergence",
                      .evidence = fmt::format("only {:.1f} of a warp's 32 threads run the average instruction",
                                              all.thread_instructions / all.warp_instructions),
                      .advice = advice_on::divergence,
                      .on_lines = LineCost::idle_threads});
  }
  if (blocks > 0 && 2 * blocks <= device.sm_count) {
    causes.push_back({.name = "too few blocks",
                      .evidence = fmt::format("it has {} for {} SMs", blocks, device.sm_count.value()),
                      .advice = "Share the work among more threads, or give one launch a larger problem.",
                      .change = LaunchChange::more_threads});
  } else if (facts.occupancy > 0 && facts.occupancy <= 0.25) {
    causes.push_back({.name = "low occupancy",
                      .evidence = describe_occupancy_limit(facts),
                      .advice = advice_for_occupancy(facts),
                      .change = LaunchChange::higher_occupancy});
  }
  return causes;
}

}  // namespace

std::vector<Finding> explain_without_counters(const Result& row, const DeviceInfo& device, const OtherRows& others) {
  std::vector<Finding> findings{estimate_traffic(row, device)};
  for (const SlowdownCause& cause : possible_causes(row, device)) {
    Finding finding{finding_code::possible_cause, Severity::info,
                    fmt::format("It may be slowed by {}: {}.", cause.name, cause.evidence), others.advice_for(cause)};
    place_cause(finding, row, cause.on_lines);
    findings.push_back(std::move(finding));
  }
  add_line_findings(findings, row);
  return findings;
}

}  // namespace cudaprobe
