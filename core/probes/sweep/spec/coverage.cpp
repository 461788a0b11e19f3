#include "probes/sweep/spec/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "model/format.hpp"
#include "probes/sweep/ranking.hpp"
#include "probes/sweep/spec/disagreement.hpp"
#include "probes/sweep/spec/fingerprint.hpp"
#include "run/clock.hpp"

namespace cudaprobe {
namespace {

bool is_same(const TrialOutcome& one, const TrialOutcome& other) {
  return !find_change(one.facts.outputs, other.facts.outputs);
}

bool writes_more(const TrialOutcome& larger, const TrialOutcome& outcome) {
  return std::ranges::any_of(larger.facts.outputs, [&](const OutputFingerprint& output) {
    const OutputFingerprint* const before = find_output(outcome.facts.outputs, output.name);
    return !output.check && before != nullptr && output.written > before->written &&
           !is_same_count(before->written, output.written);
  });
}

// A block that finds no work may still store its share of a reduction, which is the same number in every such block.
bool adds_nothing(const TrialOutcome& larger, const TrialOutcome& outcome, const Shape& grid) {
  const auto is_padded = [&](const OutputFingerprint& output) {
    const OutputFingerprint* const before = find_output(outcome.facts.outputs, output.name);
    if (before == nullptr) return output.check == "ignore";
    if (!find_change(*before, output)) return true;
    const OutputTotals& old_totals = outcome.totals.at(output.name);
    const OutputTotals& totals = larger.totals.at(output.name);
    constexpr int64_t most_for_each_block = 32;
    const bool is_per_block = before->written <= most_for_each_block * volume(grid) && output.written > before->written;
    if (!is_per_block || old_totals.least == old_totals.most) return false;
    const auto added = static_cast<double>(output.written - output.not_finite - before->written + before->not_finite);
    const auto is_padding = [&](double value) {
      return std::abs(totals.sum - old_totals.sum - added * value) <= 1e-9 * totals.magnitude;
    };
    return is_padding(0) || is_padding(totals.least) || is_padding(totals.most);
  };
  return std::ranges::all_of(larger.facts.outputs, is_padded);
}

const OutputFingerprint& largest_output(const Voter& voter) {
  return *std::ranges::max_element(voter.outputs(), {}, &OutputFingerprint::written);
}

std::string advise_grid(const Voter& voter, const GridRule* better) {
  if (better != nullptr) {
    const char* const quote = better->text.find_first_of("(*") == std::string::npos ? "" : "'";
    return fmt::format("Give --grid {0}{1}{0}, which did all of the work when it was tried.", quote, better->text);
  }
  const std::string& output = largest_output(voter).name;
  return fmt::format(
      "Check that --size is the problem's: the last element written is {}[{}]. Or give the grid as the host code "
      "computes it, such as --grid rows or --grid 'cdiv(n, 4*blockDim.x)'.",
      output, voter.outcome.totals.at(output).last);
}

}  // namespace

std::string describe_written(const OutputFingerprint& output) {
  const double share = static_cast<double>(output.written) / static_cast<double>(output.elements);
  if (share >= 0.001) return fmt::format("{} of {}", format_percent(share, share < 0.1 ? 1 : 0), output.name);
  return fmt::format("{} of the {} elements of {}", output.written, output.elements, output.name);
}

double Coverage::oddness(const Voter& voter) const {
  constexpr double commonest_threads = 256;
  const Shape& block = trials_->launch(voter.id()).block;
  const auto threads = static_cast<uint64_t>(volume(block));
  // Tiles are most often square.
  const double lopsided =
      block[1] == 1 ? 0.5 : std::abs(std::log2(static_cast<double>(block[0]) / static_cast<double>(block[1]))) / 8;
  return std::abs(std::log2(static_cast<double>(threads) / commonest_threads)) + lopsided +
         (std::has_single_bit(threads) ? 0 : 100);
}

std::vector<const Voter*> Coverage::likeliest_first() const {
  const std::vector<size_t> alike = largest_likeness(*voters_);
  std::vector<const Voter*> voters;
  for (const Voter& voter : *voters_) voters.push_back(&voter);
  std::ranges::stable_sort(voters, {}, [&](const Voter* voter) {
    const bool is_among_most = 2 * alike.size() > voters.size() &&
                               std::ranges::binary_search(alike, static_cast<size_t>(voter - voters_->data()));
    return std::pair(!is_among_most, oddness(*voter));
  });
  return voters;
}

const Voter* Coverage::unlike(const Voter& voter) const {
  const LaunchConfiguration& own = trials_->launch(voter.id());
  const auto likeness = [&](const Voter& other) {
    const LaunchConfiguration& launch = trials_->launch(other.id());
    return std::tuple(&other == &voter, launch.block[0] == own.block[0], launch.cubin_path == own.cubin_path,
                      oddness(other));
  };
  const Voter& found = *std::ranges::min_element(*voters_, {}, likeness);
  return &found == &voter ? nullptr : &found;
}

std::vector<std::string> Coverage::all_buffers() const {
  std::vector<std::string> labels;
  for (const BufferInput& buffer : trials_->spec().inputs.buffers) labels.push_back(buffer.contents.label);
  return labels;
}

bool Coverage::repeats(const Voter& voter) {
  const auto again = trials_->probe(TrialRequest{.id = voter.id()});
  return again && is_same(voter.outcome, *again);
}

std::vector<std::string> Coverage::buffers_read_beyond(const Voter& voter) {
  const auto shows = [&](std::vector<std::string> labels) {
    const auto altered = trials_->probe(TrialRequest{.id = voter.id(), .altered_guards = std::move(labels)});
    return altered && !is_same(voter.outcome, *altered);
  };
  std::vector<std::string> labels = all_buffers();
  if (voter.outputs().empty() || !shows(labels)) return {};
  std::erase_if(labels, [&](const std::string& label) { return !shows({label}); });
  return labels;
}

bool Coverage::fills_an_output(const TrialOutcome& outcome) const {
  int64_t longest = 0;
  for (const BufferInput& buffer : trials_->spec().inputs.buffers) longest = std::max(longest, buffer.contents.count);
  return std::ranges::any_of(outcome.facts.outputs, [&](const OutputFingerprint& output) {
    // Random bytes already hold the right value once in 256 times.
    return output.elements >= longest / 4 && output.written >= output.elements - output.elements / 200;
  });
}

bool Coverage::larger_grid_does_more(const std::string& id, const Shape& grid, const TrialOutcome& outcome) {
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const bool is_unspanned = doubts_->grid_is_guessed && axis >= doubts_->guessed_axes;
    if (!doubts_->grid_axes.at(axis) || (!is_unspanned && fills_an_output(outcome))) continue;
    // A kernel may have no bounds check. A few more blocks then reach only the guards, and that shows. Eight make
    // whole clusters.
    Shape larger = grid;
    larger[axis] += volume(grid) == grid[axis] ? 8 : 1;
    const auto altered = trials_->probe(TrialRequest{.id = id, .grid = larger, .altered_guards = all_buffers()});
    if (!altered && is_unspanned) return true;
    if (!altered) continue;
    if (!adds_nothing(*altered, outcome, grid)) {
      const auto plain = trials_->probe(TrialRequest{.id = id, .grid = larger});
      if (!plain) continue;
      if (is_unspanned || is_same(*plain, *altered)) return true;
      // The new blocks read beyond the data, unless the old ones do so too or the output varies anyway.
      const auto own = trials_->probe(TrialRequest{.id = id, .grid = grid, .altered_guards = all_buffers()});
      if (!own || is_same(*own, outcome)) continue;
      larger[axis] = 2 * grid[axis];
      const auto doubled = trials_->probe(TrialRequest{.id = id, .grid = larger});
      if (doubled && writes_more(*doubled, outcome) && !adds_nothing(*doubled, outcome, grid)) return true;
      continue;
    }
    // A few blocks' work can vanish in a long sum.
    larger[axis] = 2 * grid[axis];
    const auto doubled = trials_->probe(TrialRequest{.id = id, .grid = larger});
    if (doubled && !adds_nothing(*doubled, outcome, grid)) return true;
  }
  return false;
}

// The smallest of the usual grids with which two different launches agree, and to which a larger one adds nothing.
const GridRule* Coverage::find_better_grid(const Voter& voter, bool larger) {
  constexpr double most_seconds = 10;
  const Shape& own = trials_->launch(voter.id()).grid;
  std::vector<std::pair<Shape, const GridRule*>> candidates;
  for (const GridRule& rule : doubts_->grid_rules) {
    const auto grid = rule.grid_of(voter.id());
    const auto grows = [&](size_t axis) { return grid->at(axis) > own[axis]; };
    if (grid && *grid != own && larger == (grows(0) || grows(1) || grows(2))) candidates.emplace_back(*grid, &rule);
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& candidate) { return volume(candidate.first); });
  const Voter* const other = unlike(voter);
  const double start = seconds_now();
  int faults = 0;
  for (const auto& candidate : candidates) {
    const auto& [grid, rule] = candidate;
    // Beyond the right grid, a kernel without a bounds check only faults.
    if (faults == 3 || seconds_now() - start > most_seconds) break;
    const auto outcome = trials_->probe(TrialRequest{.id = voter.id(), .grid = grid});
    if (!outcome) ++faults;
    if (!outcome || (!larger && !is_same(*outcome, voter.outcome))) continue;
    if (other != nullptr) {
      const auto others = trials_->probe(TrialRequest{.id = other->id(), .grid = rule->grid_of(other->id())});
      if (!others || !is_same(*outcome, *others)) continue;
    }
    if (larger && larger_grid_does_more(voter.id(), grid, *outcome)) continue;
    // The smallest that does the work is still too large, so it is the size that is wrong.
    const auto is_spare = [&](size_t axis) {
      return shrink(voter.id(), candidate.first, axis, 2, *outcome).has_value();
    };
    if (!larger && (is_spare(0) || is_spare(1))) break;
    return rule;
  }
  return nullptr;
}

std::optional<Finding> Coverage::find_shortfall(const Voter& voter) {
  if (voter.outputs().empty()) return std::nullopt;
  if (!larger_grid_does_more(voter.id(), trials_->launch(voter.id()).grid, voter.outcome)) return std::nullopt;
  Finding finding{"grid_too_small", Severity::warning,
                  fmt::format("The grid{} does not cover the work: block {} writes {}, and a larger grid does more.",
                              doubts_->grid_is_guessed ? " is a guess, and" : "", configuration_label(*voter.result),
                              describe_written(largest_output(voter)))};
  const size_t axis = doubts_->guessed_axes;
  const bool lacks_axis =
      doubts_->grid_is_guessed && axis < 3 && doubts_->grid_axes.at(axis) && (axis == 2 || !doubts_->grid_axes[2]);
  const GridRule* const better = lacks_axis ? nullptr : find_better_grid(voter, true);
  if (doubts_->grid_is_guessed || (better != nullptr && better->names_an_argument)) finding.severity = Severity::error;
  finding.advice = lacks_axis ? fmt::format("The kernel reads blockIdx.{}: give --size as {}, or give --grid.",
                                            "xyz"[axis], axis == 1 ? "WxH" : "WxHxD")
                              : advise_grid(voter, better);
  return finding;
}

std::optional<Shape> Coverage::shrink(const std::string& id, Shape grid, size_t axis, int64_t divisor,
                                      const TrialOutcome& outcome) {
  if (grid[axis] < divisor) return std::nullopt;
  grid[axis] = divide_up(grid[axis], divisor);
  const auto smaller = trials_->probe(TrialRequest{.id = id, .grid = grid});
  return smaller && is_same(*smaller, outcome) ? std::optional(grid) : std::nullopt;
}

bool Coverage::is_surplus(const Voter& voter, size_t axis) {
  const Shape& grid = trials_->launch(voter.id()).grid;
  const auto does_as_much = [&](int64_t divisor) { return shrink(voter.id(), grid, axis, divisor, voter.outcome); };
  // A few spare blocks cost nothing.
  constexpr int64_t fewest_blocks = 8;
  const auto half = volume(grid) >= fewest_blocks ? does_as_much(2) : std::nullopt;
  if (!half) return false;
  if (!is_reduction(largest_output(voter), trials_->spec().inputs)) {
    return doubts_->size_is_assumed || fills_an_output(voter.outcome) || does_as_much(4);
  }
  // Half of the elements may have the same minimum as all of them by chance.
  const auto whole = trials_->probe(SpikeRequest{.id = voter.id(), .spikes = 16});
  const auto halved = trials_->probe(SpikeRequest{.id = voter.id(), .grid = half, .spikes = 16});
  return whole && halved && whole->responses == halved->responses &&
         whole->responses.find(spike_response::moved) != std::string::npos;
}

std::optional<Finding> Coverage::find_surplus() {
  if (!doubts_->grid_is_guessed || !doubts_->ignores_grid_size) return std::nullopt;
  // How much a thread does is a matter of the build.
  std::set<Params> seen;
  for (const Voter* voter : likeliest_first()) {
    Params settings = voter->result->params;
    settings.erase("block");
    if (voter->outputs().empty() || !seen.insert(settings).second) continue;
    for (size_t axis = 0; axis < doubts_->guessed_axes; ++axis) {
      if (!doubts_->grid_axes.at(axis) || !is_surplus(*voter, axis)) continue;
      return Finding{"grid_too_large", Severity::warning,
                     fmt::format("The grid is a guess, and too large: block {} gives the same output with half of it. "
                                 "The idle blocks would be timed too.",
                                 configuration_label(*voter->result)),
                     advise_grid(*voter, find_better_grid(*voter, false))};
    }
  }
  return std::nullopt;
}

}  // namespace cudaprobe
