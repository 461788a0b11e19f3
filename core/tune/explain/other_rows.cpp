#include "tune/explain/other_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/advice_parts.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/study_advice.hpp"

namespace cudaprobe {
namespace {

std::string launch_name(const Result& row) {
  const auto against = sweep_params(row).against;
  const std::string owner = against ? *against + " at " : row.original ? "the program's " : "";
  return fmt::format("{}{} {}", owner, is_tile_study_name(row.name) ? "tile" : "block", configuration_label(row));
}

const char* name_of_change(LaunchChange change) {
  constexpr std::array names{"whole warps", "larger blocks", "more blocks", "more threads", "higher occupancy"};
  return names.at(static_cast<size_t>(change));
}

bool makes_change(const Result& from, const Result& to, LaunchChange change) {
  const auto blocks = [](const Result& row) {
    return row.sweep && row.sweep->grid ? static_cast<double>(volume(*row.sweep->grid)) : 0;
  };
  const auto occupancy = [](const Result& row) { return row.sweep ? row.sweep->occupancy.value_or(0) : 0; };
  switch (change) {
    case LaunchChange::whole_warps:
      return std::fmod(threads_per_block(to), 32) == 0;
    case LaunchChange::larger_blocks:
      return threads_per_block(to) >= 2 * threads_per_block(from);
    case LaunchChange::more_blocks:
      return blocks(to) >= 1.9 * blocks(from);
    case LaunchChange::more_threads:
      return blocks(to) * threads_per_block(to) >= 1.9 * blocks(from) * threads_per_block(from);
    case LaunchChange::higher_occupancy:
      return occupancy(to) >= 1.25 * occupancy(from);
  }
  return false;
}

// ", with uncoalesced accesses"
std::string causes_in_brief(const KernelProfile& profile, const Limiter& limiter) {
  std::vector<std::string> names;
  for (const SlowdownCause& cause : find_causes(profile, limiter)) names.push_back(cause.name);
  return names.empty() ? "" : ", with " + join_words(names);
}

// From the program's launch to the winner, or else from the other row to the winner.
std::string describe_changes(const KernelProfile& in_full, const KernelProfile& other) {
  const bool is_next = in_full.result->original && !sweep_params(*other.result).against;
  const std::vector<std::string> changes = is_next ? largest_changes(in_full, other) : largest_changes(other, in_full);
  const std::string name = launch_name(*in_full.result);
  return fmt::format("From {} to {}, {}.", is_next ? name : "there", is_next ? "it" : name,
                     changes.empty() ? "no main counter changes by 20% or more" : join_words(changes));
}

}  // namespace

std::string as_sentence_start(std::string text) {
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

// A kernel's own name keeps its case.
std::string launch_as_subject(const Result& row) {
  return sweep_params(row).against ? launch_name(row) : as_sentence_start(launch_name(row));
}

std::string limiter_name(const Limiter& limiter) {
  return limiter.is_latency() ? "latency" : limiter.has_no_unit() ? "device memory or by latency" : limiter.unit;
}

OtherRows::OtherRows(const Report& report, const ResultGroup& ranking, const Result& row) : row_(&row) {
  // The rows of a study do different work, so one says nothing of what another could gain.
  if (!is_study(report, ranking)) table_ = ranking.results;
  const ProgramKernel* const kernel = find_swept_kernel(report, row.name);
  if (kernel != nullptr && kernel->saved_seconds) checked_best_ = kernel->best;
}

const Result* OtherRows::faster_among(const std::vector<const Result*>& rows) const {
  std::vector<const Result*> ranked = fastest_first(rows);
  std::erase_if(ranked,
                [&](const Result* row) { return row->method.clock != row_->method.clock || is_tied(*row, *row_); });
  for (const Result* row : ranked) {
    if (configuration_label(*row) == checked_best_) return row;
  }
  return ranked.empty() ? nullptr : &recommended(ranked);
}

std::string OtherRows::describe_gain(const Result& faster, const std::string& lead) const {
  const bool is_unproven = checked_best_ && configuration_label(faster) != checked_best_;
  return fmt::format("{}, {} is {} as fast{}.", lead, launch_name(faster),
                     times(seconds_of(*row_) / seconds_of(faster)),
                     is_unproven ? ", but the check in the program did not confirm it" : "");
}

std::string OtherRows::advice_for(const SlowdownCause& cause) const {
  if (!cause.change) return cause.advice;
  std::vector<const Result*> tried = table_;
  std::erase_if(tried, [&](const Result* row) {
    return row->status == Status::skipped || !makes_change(*row_, *row, *cause.change);
  });
  const char* const change = name_of_change(*cause.change);
  if (tried.empty()) return cause.advice;
  if (const Result* const faster = faster_among(tried)) return describe_gain(*faster, fmt::format("With {}", change));
  if (fastest_first(tried).empty())
    return fmt::format("{} The sweep's launches with {} failed, so the kernel must change too.", cause.advice, change);
  return fmt::format("The sweep's launches with {} were no faster, so that alone will not help.", change);
}

Finding describe_other_row(const KernelProfile& other, std::vector<KernelProfile>& diagnosed, bool lists_changes) {
  // The rows of `scaling` work on problems of different sizes, whose counts cannot be compared.
  const auto has_its_size = [&](const KernelProfile& one) {
    return sweep_params(*one.result).size == sweep_params(*other.result).size;
  };
  const auto like = std::ranges::find_if(
      diagnosed, [&](const KernelProfile& one) { return has_its_size(one) && shares_limiter(one, other); });
  lists_changes =
      lists_changes && !diagnosed.empty() && diagnosed.front().result->explain && has_its_size(diagnosed.front());
  Finding finding{lists_changes ? finding_code::what_changed : finding_code::other_launch, Severity::info,
                  launch_as_subject(*other.result)};
  if (like == diagnosed.end()) {
    const Limiter limiter = find_limiter(other);
    finding.message += fmt::format(" is limited by {}{}{}.", limiter_name(limiter),
                                   limiter.has_no_unit() ? "" : " at " + format_percent(limiter.busy, 0),
                                   causes_in_brief(other, limiter));
    diagnosed.push_back(other);
  } else {
    const bool has_its_counters = largest_changes(*like, other).empty();
    finding.message += fmt::format(" has much the same time and {} as {}.", has_its_counters ? "counters" : "limiter",
                                   launch_name(*like->result));
    if (has_its_counters) return finding;
  }
  if (lists_changes) finding.message += " " + describe_changes(diagnosed.front(), other);
  return finding;
}

}  // namespace cudaprobe
