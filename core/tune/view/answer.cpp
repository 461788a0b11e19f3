// A sweep's result in one line, and the row that it advises.
#include <fmt/format.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "counters/limiter.hpp"
#include "judge/advice_parts.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/study_advice.hpp"
#include "tune/view/view.hpp"

namespace cudaprobe {
namespace {

constexpr size_t longest_kernel_name = 24;

// "limited by device memory", by the counters of the row that was explained.
std::optional<std::string> limit_among(const Report& report, std::vector<const Result*> rows) {
  std::ranges::stable_partition(rows, [](const Result* row) { return row->explain.has_value(); });
  for (const Result* row : rows) {
    const DeviceInfo* const device = find_device(report, row->device);
    const auto profile = has_counters(*row) && device != nullptr ? profile_of(*row, *device) : std::nullopt;
    if (!profile) continue;
    const Limiter limiter = find_limiter(*profile);
    if (limiter.is_latency()) return "limited by latency";
    if (!limiter.has_no_unit()) return "limited by " + limiter.unit;
  }
  return std::nullopt;
}

// "19.8 times as fast as the reference"
std::optional<std::string> speedup_among(const std::vector<const Result*>& rows) {
  for (const Result* row : rows) {
    const auto speedup = find_metric(*row, "speedup_ratio");
    if (!speedup) continue;
    const bool is_level = std::abs(*speedup - 1) <= find_metric(*row, "speedup_uncertainty_ratio");
    return (is_level ? "" : times(*speedup) + " ") + "as fast as the reference";
  }
  return std::nullopt;
}

Note advise_on_one_sweep(const Report& report, const ResultGroup& sweep, const Result& best) {
  const std::string name = shorten_name(best.name, longest_kernel_name);
  const std::string block = configuration_label(best);
  const auto ranked = fastest_first(sweep.results);
  if (is_study(report, sweep))
    return {fmt::format("The fastest case of {} is block {}: {}.", name, block, format_value(best))};
  std::string figures = format_value(best);
  if (best.verified != true) {
    figures += ", output unchecked";
  } else if (const auto limit = limit_among(report, ranked)) {
    figures += ", " + *limit;
  } else if (const auto speedup = speedup_among(ranked)) {
    figures += ", " + *speedup;
  } else if (best.share_of_peak) {
    figures += fmt::format(", {} of peak", format_percent(*best.share_of_peak, 0));
  }
  const Tone tone = best.verified != true ? Tone::warning : ranked.size() > 1 ? Tone::good : Tone::plain;
  const char* const lead = ranked.size() == 1                  ? "Only one block was timed,"
                           : best.original                     ? "Keep block"
                           : original_among(ranked) != nullptr ? "The replay's best is block"
                                                               : "Use block";
  return {fmt::format("{} {} for {}: {}.", lead, block, name, figures), tone};
}

Note advise_on_several_sweeps(const std::vector<const Result*>& advised) {
  const Result& first = *advised.front();
  const auto all = [&](const auto& holds) { return std::ranges::all_of(advised, holds); };
  const bool is_checked = all([](const Result* row) { return row->verified == true; });
  const bool is_one_kernel = all([&](const Result* row) { return row->name == first.name; });
  const bool agree = all([&](const Result* row) { return configuration_label(*row) == configuration_label(first); });
  const std::string name = is_one_kernel ? " of " + shorten_name(first.name, longest_kernel_name) : "";
  const std::string text =
      agree ? fmt::format("Block {} is best in all {} sweeps{}", configuration_label(first), advised.size(), name)
            : fmt::format("The best block differs between the {} sweeps{}", advised.size(), name);
  return {text + (is_checked ? "." : ", output unchecked."), is_checked ? Tone::plain : Tone::warning};
}

Note describe_untimed(const Report& report) {
  const auto worked = std::ranges::count(report.results, Status::ok, &Result::status);
  const std::string share = fmt::format("{} of {}", worked, format_count(report.results.size(), "configuration"));
  if (std::ranges::any_of(report.swept_files, &SweptFile::dry_run))
    return {fmt::format("Dry run: {} can be launched. Nothing was timed.", share)};
  return {fmt::format("No winner: {} ran, and none was ranked.", share), Tone::warning};
}

}  // namespace

const Result* advised_row(const Report& report, const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.empty() || sweep_params(*ranked.front()).against) return nullptr;
  if (ranked.front()->sweep && !ranked.front()->sweep->rank) return nullptr;
  if (is_study(report, sweep)) return ranked.front();
  const ProgramKernel* const kernel = find_swept_kernel(report, ranked.front()->name);
  // Versions differ in how they choose among ties, so the report's own advice counts.
  const auto is_advised = [&](const Result* row) {
    if (kernel != nullptr && kernel->best) return configuration_label(*row) == kernel->best;
    const std::string words = fmt::format("Use block {} ({}", configuration_label(*row), format_value(*row));
    return std::ranges::any_of(report.findings, [&](const Finding& finding) {
      return finding.code == finding_code::best_block && finding.device == row->device &&
             finding.subject == sweep_subject(*row) && finding.message.starts_with(words);
    });
  };
  const auto found = std::ranges::find_if(ranked, is_advised);
  return found == ranked.end() ? &recommended(ranked) : *found;
}

std::optional<Note> sweep_answer(const Report& report) {
  std::vector<const Result*> advised;
  ResultGroup last;
  for (const ResultGroup& group : group_results(report.results)) {
    for (const ResultGroup& sweep : split_group(group, sweep_group)) {
      const Result* const row = advised_row(report, sweep);
      if (row == nullptr) continue;
      advised.push_back(row);
      last = sweep;
    }
  }
  if (advised.empty()) return describe_untimed(report);
  // What a program gains is known from its own run, and not from the replays.
  if (report.program) return std::nullopt;
  return advised.size() == 1 ? advise_on_one_sweep(report, last, *advised.front()) : advise_on_several_sweeps(advised);
}

}  // namespace cudaprobe
