#include "analysis/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

// Repeated runs of one configuration differ by about this much, however quiet each run is.
constexpr double smallest_real_difference = 0.01;
constexpr int64_t customary_threads = 256;

Shape block_of(const Result& result) { return find_param<Shape>(result.params, "block").value_or(Shape{}); }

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

}  // namespace

bool is_tied(const Result& fastest, const Result& other) {
  const double noise = std::hypot(fastest.noise.value_or(0), other.noise.value_or(0));
  return slowdown(fastest, other) <= std::max(smallest_real_difference, noise);
}

std::vector<const Result*> fastest_first(const std::vector<const Result*>& results) {
  std::vector<const Result*> measured;
  std::copy_if(results.begin(), results.end(), std::back_inserter(measured),
               [](const Result* result) { return is_measured(*result); });
  const auto cost = [](const Result* one) { return one->better == Better::higher ? -*one->value : *one->value; };
  std::stable_sort(measured.begin(), measured.end(),
                   [&](const Result* a, const Result* b) { return cost(a) < cost(b); });
  return measured;
}

void rank_sweeps(std::vector<Result>& results) {
  for (const ResultGroup& group : group_results(results)) {
    if (group.probe != "sweep") continue;
    const auto ranked = fastest_first(group.results);
    const auto leads = [&](const Result* result) { return is_tied(*ranked.front(), *result); };
    int64_t last_rank = std::count_if(ranked.begin(), ranked.end(), leads);
    for (const Result* result : ranked) {
      auto& facts = results[static_cast<size_t>(result - results.data())].sweep;
      if (!facts) facts.emplace();
      facts->rank = leads(result) ? 1 : ++last_rank;
    }
  }
}

std::string configuration_label(const Result& result) {
  Shape block = block_of(result);
  // In a 2-D sweep, a block of one row reads better as 256x1.
  const size_t kept =
      std::max<size_t>(1, std::min<size_t>(2, find_param<Shape>(result.params, "size").value_or(Shape{}).size()));
  while (block.size() > kept && block.back() == 1) block.pop_back();
  std::string label = format_shape(block);
  for (const auto& [key, value] : result.params) {
    if (key != "block" && key != "size") label += fmt::format(" {}={}", key, format_param(value));
  }
  return label;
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

}  // namespace cudaprobe
