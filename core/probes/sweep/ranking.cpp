#include "probes/sweep/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/format.hpp"
#include "model/text.hpp"
#include "probes/advice_parts.hpp"
#include "probes/sweep/builtin/study_advice.hpp"
#include "probes/sweep/params.hpp"

namespace cudaprobe {
namespace {

// Repeated runs of one configuration differ by about this much, however quiet each run is.
constexpr double smallest_real_difference = 0.01;
constexpr int64_t customary_threads = 256;

Shape block_of(const Result& result) { return sweep_params(result).block.value_or(Shape{}); }

// 0.1 for a result that takes 10% longer.
double slowdown(const Result& fastest, const Result& other) {
  return (other.better == Better::higher ? *fastest.value / *other.value : *other.value / *fastest.value) - 1;
}

const Result* fastest_with_threads(const std::vector<const Result*>& ranked, int64_t threads) {
  for (const Result* result : ranked) {
    if (volume(block_of(*result)) == threads) return result;
  }
  return nullptr;
}

std::string name_ties(const std::vector<const Result*>& ranked) {
  std::vector<std::string> ties;
  for (const Result* result : ranked) {
    if (result != ranked.front() && is_tied(*ranked.front(), *result)) ties.push_back(configuration_label(*result));
  }
  return ties.empty() ? "" : fmt::format(" Tied with it: {}.", join_words(ties));
}

std::string compare_with_customary(const std::vector<const Result*>& ranked) {
  const Result* const customary = fastest_with_threads(ranked, customary_threads);
  if (customary == nullptr || customary == ranked.front()) return "";
  if (is_tied(*ranked.front(), *customary)) return " It gains nothing measurable over 256 threads.";
  return fmt::format(" It is {} faster than 256 threads.", format_percent(slowdown(*ranked.front(), *customary)));
}

std::string compare_with_occupancy_api(const std::vector<const Result*>& ranked) {
  const Result& best = *ranked.front();
  if (!best.sweep || !best.sweep->occupancy_api_threads) return "";
  const int64_t threads = *best.sweep->occupancy_api_threads;
  const Result* const picked = fastest_with_threads(ranked, threads);
  const std::string verdict = picked == nullptr ? "which was not measured"
                              : is_tied(best, *picked)
                                  ? "which is as fast"
                                  : "which takes " + format_percent(slowdown(best, *picked)) + " longer";
  return fmt::format(" The occupancy API would pick {} threads, {}.", threads, verdict);
}

// All that are tied with the fastest share rank 1.
void rank_sweep(const ResultGroup& sweep, std::vector<Result>& results) {
  const auto ranked = fastest_first(sweep.results);
  const auto leads = [&](const Result* result) { return is_tied(*ranked.front(), *result); };
  int64_t last_rank = std::count_if(ranked.begin(), ranked.end(), leads);
  for (const Result* result : ranked) {
    auto& facts = results[static_cast<size_t>(result - results.data())].sweep;
    if (!facts) facts.emplace();
    facts->rank = leads(result) ? 1 : ++last_rank;
  }
}

// A worker that replaced another may have chosen the other clock, which reads some microseconds apart.
std::optional<Finding> flag_mixed_clocks(const ResultGroup& sweep) {
  std::set<std::string> clocks;
  for (const Result* result : fastest_first(sweep.results)) clocks.insert(result->method.clock.value_or("unknown"));
  if (clocks.size() < 2) return std::nullopt;
  return Finding{"mixed_clocks", Severity::warning,
                 fmt::format("The rows of {} were timed by {}, so they are not ranked.", sweep.subject,
                             join_words({clocks.begin(), clocks.end()})),
                 "Run it again on a quieter host, or without the profiler."};
}

std::optional<Finding> recommend_block(const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.empty()) return std::nullopt;
  const Result& best = *ranked.front();
  const std::string share = best.share_of_peak ? ", " + format_percent(*best.share_of_peak) + " of peak" : "";
  const char* const lead = ranked.size() == 1 ? "The only block measured is" : "Use block";
  const char* const doubt = best.verified == true ? "" : ", output unchecked";
  return Finding{"best_block", Severity::info,
                 fmt::format("{} {} ({}{}{}).", lead, configuration_label(best), format_value(best), share, doubt) +
                     name_ties(ranked) + compare_with_customary(ranked) + compare_with_occupancy_api(ranked),
                 best.sweep ? best.sweep->launch : std::nullopt};
}

}  // namespace

bool is_tied(const Result& fastest, const Result& other) {
  const double noise = std::hypot(fastest.noise.value_or(0), other.noise.value_or(0));
  return slowdown(fastest, other) <= std::max(smallest_real_difference, noise);
}

std::string configuration_label(const Result& result) {
  Shape block = block_of(result);
  // In a 2-D sweep, a block of one row reads better as 256x1.
  const size_t kept = std::max<size_t>(1, std::min<size_t>(2, sweep_params(result).size.value_or(Shape{}).size()));
  while (block.size() > kept && block.back() == 1) block.pop_back();
  std::string label = format_shape(block);
  for (const auto& [key, value] : result.params) {
    if (key != "block" && key != "size") label += fmt::format(" {}={}", key, format_param(value));
  }
  return label;
}

std::vector<Finding> conclude_sweeps(Report& report, const ResultGroup& group) {
  std::vector<Finding> findings;
  for (const ResultGroup& sweep : split_group(group, sweep_subject)) {
    std::optional<Finding> conclusion = flag_mixed_clocks(sweep);
    if (!conclusion) {
      rank_sweep(sweep, report.results);
      conclusion = is_study(report, sweep) ? conclude_study(sweep) : recommend_block(sweep);
    }
    add_about(sweep, conclusion, findings);
  }
  return findings;
}

}  // namespace cudaprobe
