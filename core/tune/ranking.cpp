#include "tune/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "judge/advice_parts.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/study_advice.hpp"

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

std::string name_ties(const std::vector<const Result*>& ranked, const Result& chosen) {
  std::vector<std::string> ties;
  for (const Result* result : ranked) {
    if (result != &chosen && is_tied(*ranked.front(), *result)) ties.push_back(configuration_label(*result));
  }
  return ties.empty() ? "" : fmt::format(" Tied with it: {}.", join_words(ties));
}

// Nobody reads "434% faster" rightly at a glance.
std::string faster_than(const Result& chosen, const Result& other) {
  const double gain = slowdown(chosen, other);
  return gain < 1 ? format_percent(gain) + " faster than" : fmt::format("{:.1f} times as fast as", 1 + gain);
}

std::string compare_with_customary(const std::vector<const Result*>& ranked, const Result& chosen) {
  if (const Result* const original = original_among(ranked)) {
    if (original == &chosen) return " No block that gave the right output is measurably faster, so keep it.";
    return fmt::format(" It is {} the program's {}.", faster_than(chosen, *original), configuration_label(*original));
  }
  const Result* const customary = fastest_with_threads(ranked, customary_threads);
  const auto has_other_block = [&](const Result* other) { return volume(block_of(*other)) != customary_threads; };
  if (customary == nullptr || std::ranges::none_of(ranked, has_other_block)) return "";
  if (customary == &chosen) return " Nothing is measurably faster, so keep 256 threads.";
  return fmt::format(" It is {} 256 threads.", faster_than(chosen, *customary));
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
  return Finding{finding_code::mixed_clocks, Severity::warning,
                 fmt::format("The rows of {} were timed by {}, so they are not ranked.", sweep.subject,
                             join_words({clocks.begin(), clocks.end()})),
                 "Run it again on a quieter host, or without the profiler."};
}

std::optional<Finding> recommend_block(const ResultGroup& sweep) {
  const auto ranked = fastest_first(sweep.results);
  if (ranked.empty() || (ranked.size() == 1 && ranked.front()->original)) return std::nullopt;
  const Result& best = recommended(ranked);
  const std::string share = best.share_of_peak ? ", " + format_percent(*best.share_of_peak) + " of peak" : "";
  // One captured launch cannot speak for the program's others.
  const bool is_replay_alone = original_among(ranked) != nullptr && !best.original;
  const char* const lead = ranked.size() == 1 ? "The only block measured is"
                           : is_replay_alone  ? "The replay's best is block"
                                              : "Use block";
  const char* const caveat = best.verified == true ? "" : ", output unchecked";
  return Finding{finding_code::best_block, Severity::info,
                 fmt::format("{} {} ({}{}{}).", lead, configuration_label(best), format_value(best), share, caveat) +
                     name_ties(ranked, best) + compare_with_customary(ranked, best) +
                     compare_with_occupancy_api(ranked),
                 best.sweep ? best.sweep->launch : std::nullopt};
}

// Half the width of a 95% interval. A few samples give none, and then their spread stands in.
double uncertainty_of(const Result& result) {
  return median_uncertainty(result.seconds).value_or(2 * result.noise.value_or(0));
}

// The two are timed in turn, each at its fastest launch.
std::optional<Finding> compare_with_reference(const ResultGroup& sweep, const std::vector<ResultGroup>& rankings,
                                              std::vector<Result>& results) {
  const auto reference = std::ranges::find(rankings, sweep.subject + "/against", &ResultGroup::subject);
  if (reference == rankings.end()) return std::nullopt;
  const auto ours = fastest_first(sweep.results);
  const auto theirs = fastest_first(reference->results);
  if (ours.empty() || theirs.empty() || ours[0]->method.clock != theirs[0]->method.clock) return std::nullopt;
  const Result& best = *ours.front();
  const Result& other = *theirs.front();
  const double speedup = seconds_of(other) / seconds_of(best);
  const double uncertainty =
      speedup * std::max(smallest_real_difference, std::hypot(uncertainty_of(best), uncertainty_of(other)));
  auto& metrics = results[static_cast<size_t>(&best - results.data())].metrics;
  metrics["speedup_ratio"] = round_to_digits(speedup, 4);
  metrics["speedup_uncertainty_ratio"] = round_to_digits(uncertainty, 2);
  const char* const verdict = std::abs(speedup - 1) <= uncertainty ? "not measurably faster or slower"
                              : speedup > 1                        ? "faster"
                                                                   : "slower";
  return Finding{
      finding_code::speedup, Severity::info,
      fmt::format("Against {}, it is {}: a speed-up of {:.2f} +/- {:.2f} ({} at block {}, against {} at block {}). {}",
                  sweep_params(other).against.value(), verdict, speedup, uncertainty, format_seconds(seconds_of(best)),
                  configuration_label(best), format_seconds(seconds_of(other)), configuration_label(other),
                  best.verified == true ? "The outputs agree." : "The outputs were not compared.")};
}

}  // namespace

const Result* original_among(const std::vector<const Result*>& ranked) {
  const auto found = std::ranges::find_if(ranked, [](const Result* result) { return result->original.has_value(); });
  return found == ranked.end() ? nullptr : *found;
}

std::vector<const Result*> faster_than_original(std::vector<const Result*> ranked) {
  const Result* const original = original_among(ranked);
  if (original == nullptr || is_tied(*ranked.front(), *original)) return {};
  std::erase_if(ranked, [&](const Result* other) { return is_tied(*other, *original); });
  return ranked;
}

const ProgramKernel* find_swept_kernel(const Report& report, const std::string& sweep) {
  if (!report.program) return nullptr;
  const auto found = std::ranges::find(report.program->kernels, sweep, &ProgramKernel::sweep);
  return found == report.program->kernels.end() ? nullptr : &*found;
}

const Result& recommended(const std::vector<const Result*>& ranked) {
  const Result* const original = original_among(ranked);
  if (original != nullptr && is_tied(*ranked.front(), *original)) return *original;
  const Result* chosen = ranked.front();
  for (const int64_t threads : {customary_threads * 2, customary_threads / 2, customary_threads}) {
    const Result* const customary = fastest_with_threads(ranked, threads);
    if (customary != nullptr && is_tied(*ranked.front(), *customary)) chosen = customary;
  }
  // A captured block is tried in several ways. More shared memory is the safer guess, and then the plainer launch.
  const auto safety = [](const Result* one) {
    return std::pair(one->sweep.value_or(SweepFacts{}).shared_bytes, -std::ssize(one->params));
  };
  for (const Result* other : ranked) {
    const bool is_alike = block_of(*other) == block_of(*chosen) && is_tied(*ranked.front(), *other);
    if (original != nullptr && is_alike && safety(other) > safety(chosen)) chosen = other;
  }
  return *chosen;
}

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
    if (key != "block" && key != "size" && key != "against") label += fmt::format(" {}={}", key, format_param(value));
  }
  return label;
}

std::vector<Finding> conclude_sweeps(Report& report, const ResultGroup& group) {
  std::vector<Finding> findings;
  const std::vector<ResultGroup> rankings = split_group(group, sweep_group);
  for (const ResultGroup& sweep : rankings) {
    const SweepParams params = sweep_params(*sweep.results.front());
    if (params.against) continue;
    const ResultGroup topic{.device = sweep.device, .subject = sweep_subject(*sweep.results.front())};
    const bool has_other_sizes = std::ranges::any_of(rankings, [&](const ResultGroup& other) {
      return sweep_subject(*other.results.front()) == topic.subject &&
             sweep_params(*other.results.front()).size != params.size;
    });
    const auto add = [&](std::optional<Finding> finding) {
      if (finding && has_other_sizes)
        finding->message.insert(0, fmt::format("At size {}: ", format_shape(params.size.value_or(Shape{}))));
      add_about(topic, std::move(finding), findings);
    };
    if (auto warning = flag_mixed_clocks({.subject = topic.subject, .results = sweep.results})) {
      add(std::move(warning));
      continue;
    }
    rank_sweep(sweep, report.results);
    // The check in the program has had its say.
    const ProgramKernel* const kernel = find_swept_kernel(report, sweep.results.front()->name);
    if (kernel != nullptr && kernel->saved_seconds) continue;
    add(is_study(report, sweep) ? conclude_study(sweep) : recommend_block(sweep));
    add(compare_with_reference(sweep, rankings, report.results));
  }
  return findings;
}

}  // namespace cudaprobe
