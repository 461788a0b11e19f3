#include "tune/verify/capture_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "io/log.hpp"
#include "run/clock.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/replay/fingerprint.hpp"
#include "tune/verify/grid_check.hpp"

namespace cudaprobe {
namespace {

Dim3 planned_block(const Case& one) { return to_dim3(sweep_params(one.result).block.value()); }

bool is_power_of_two(const Dim3& block) { return std::has_single_bit(static_cast<uint64_t>(volume(block))); }

double doublings_between(const Dim3& one, const Dim3& other) {
  double total = 0;
  for (size_t axis = 0; axis < one.size(); ++axis) {
    total += std::abs(std::log2(static_cast<double>(one[axis]) / static_cast<double>(other[axis])));
  }
  return total;
}

// Launches of one build that differ only in their block, and what has become of them.
struct LaunchFamily {
  std::vector<Dim3> failed;
  bool any_passed = false;

  bool is_worth_trying(const Dim3& block, const Dim3& original) const {
    const auto bars = [&](const Dim3& other) {
      if (!is_power_of_two(other)) return !is_power_of_two(block);
      return lies_beyond(block, other, original);
    };
    const bool is_unusual = block != original && !is_power_of_two(block);
    return (!is_unusual || any_passed) && std::ranges::none_of(failed, bars);
  }
};

}  // namespace

bool lies_beyond(const Dim3& block, const Dim3& failed, const Dim3& original) {
  // A kernel that needs square tiles fails with one side doubled, and may still work with both.
  const auto keeps_proportions = [&](const Dim3& one) {
    return original[1] > 1 && one[0] * original[1] == one[1] * original[0] && one[2] == original[2];
  };
  if (keeps_proportions(block) && !keeps_proportions(failed)) return false;
  for (size_t axis = 0; axis < block.size(); ++axis) {
    if (failed[axis] < std::min(block[axis], original[axis]) || failed[axis] > std::max(block[axis], original[axis])) {
      return false;
    }
  }
  return true;
}

Finding CaptureCheck::not_reproduced(const Result& original) const {
  std::string advice;
  if (!original_->replay_hazards.empty())
    advice = fmt::format("The likely cause is that {}. ", join_words(original_->replay_hazards));
  advice += original.status == Status::wrong_result
                ? "If atomics decide the order of an output, give --check POS=sum or POS=ignore, or raise --rtol. A "
                  "kernel that reads the clock, or memory beyond its arrays, cannot be replayed."
                : "A capture does not hold function pointers, memory from the device's malloc or host memory.";
  return {finding_code::not_reproduced, Severity::error,
          fmt::format("No winner. Replaying the program's own launch does not give the program's output: {}.",
                      original.reason.value_or("it failed")),
          advice};
}

// A program that has run the kernel before leaves the right output in place, and then doing nothing looks right too.
void CaptureCheck::expose_silent_writes() {
  const std::vector<BufferInput> buffers = runner_->spec().inputs.buffers;
  std::vector<size_t> outputs;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].may_be_output && buffers[i].check == OutputCheck::elements) outputs.push_back(i);
  }
  std::ranges::stable_sort(outputs, std::greater(), [&](size_t i) { return buffers[i].contents.bytes(); });
  constexpr size_t most_outputs = 16;
  outputs.resize(std::min(outputs.size(), most_outputs));
  for (const size_t buffer : outputs) runner_->expose_silent_writes(static_cast<int64_t>(buffer), most_seconds_);
}

std::optional<Finding> CaptureCheck::reproduce(Result& original) {
  runner_->set_reference(original.id, "differs from the program's output");
  const auto run = [&] {
    runner_->show_progress(0, 1, original.id);
    runner_->make_reference();
    const double start = seconds_now();
    const auto outcome = runner_->attempt(original);
    // Long enough for any launch that is worth knowing of.
    most_seconds_ = 2 + 64 * (seconds_now() - start);
    if (outcome && outcome->mismatch) set_failure(original, Status::wrong_result, *outcome->mismatch);
    return original.status == Status::ok ? outcome : std::nullopt;
  };
  const auto first = run();
  if (!first) return not_reproduced(original);
  expose_silent_writes();
  const auto outcome = run();
  if (!outcome) return not_reproduced(original);
  original.trial = outcome->facts;
  own_outcome_ = *outcome;
  if (!first->changes_bits && !outcome->changes_bits) runner_->judge_updates();
  const auto is_compared = [](const OutputFingerprint& output) {
    return output.check != "ignore" && output.not_finite < output.written;
  };
  if (std::ranges::any_of(outcome->facts.outputs, is_compared)) return std::nullopt;
  return Finding{finding_code::no_output, Severity::error,
                 fmt::format("No winner. This launch {}, so no other can be shown right.",
                             outcome->changed_something ? "wrote no finite value that is compared" : "changed nothing"),
                 original_->is_only_launch ? "It is the kernel's only launch, so run the program on another input."
                                           : "Capture another one with --launch N."};
}

void CaptureCheck::look_for_partial_sums(const TrialOutcome& outcome) {
  constexpr int64_t most_for_each_block = 16;
  const int64_t blocks = volume(runner_->launch(original_->id).geometry.grid);
  for (const OutputFingerprint& output : own_outcome_.facts.outputs) {
    const auto other = outcome.totals.find(output.name);
    if (output.check || output.written > most_for_each_block * blocks || other == outcome.totals.end()) continue;
    const OutputTotals& own = own_outcome_.totals.at(output.name);
    const OutputFingerprint* const theirs = find_output(outcome.facts.outputs, output.name);
    if (find_change(output, *theirs) && std::abs(own.sum - other->second.sum) <= output.tolerance * own.magnitude) {
      summed_output_ = output.name;
    }
  }
}

std::optional<std::string> CaptureCheck::next_step() const {
  if (summed_output_) {
    return fmt::format(
        "Another block gives {} other values with the same sum, as partial results have. If the program adds them up, "
        "give --check {}=sum.",
        *summed_output_, replace_all(*summed_output_, "argument ", ""));
  }
  if (original_->is_triton)
    return "Triton compiles the block in, as 32 threads for each of num_warps. Try other values of num_warps with "
           "triton.autotune.";
  if (original_->is_rebuilt) return std::nullopt;
  return "If the block's size is compiled in, give the kernel's file with --source.";
}

void CaptureCheck::try_outwards(std::vector<Case>& cases) {
  const LaunchConfiguration& own = runner_->launch(original_->id);
  const Dim3 own_block = own.geometry.block;
  std::vector<Case*> order;
  for (Case& one : cases) {
    if (one.result.status == Status::skipped && !obstacle_) obstacle_ = one.result.reason;
    if (one.result.status == Status::ok && one.result.id != original_->id) order.push_back(&one);
  }
  std::ranges::stable_sort(order, {}, [&](const Case* one) {
    const Dim3 block = planned_block(*one);
    return std::tuple(block != own_block && !is_power_of_two(block), doublings_between(block, own_block),
                      -runner_->launch(one->result.id).geometry.dynamic_shared_bytes);
  });

  std::map<std::pair<Params, std::string>, LaunchFamily> families;
  std::vector<LaunchConfiguration> failures;
  std::set<std::string> untried;
  for (Case* const one : order) {
    Result& result = one->result;
    const LaunchConfiguration& launch = runner_->launch(result.id);
    Params kind = result.params;
    kind.erase("block");
    LaunchFamily& family = families[{kind, launch.cubin_path}];
    const Dim3 block = planned_block(*one);
    const auto had_more_shared = [&](const LaunchConfiguration& other) {
      return other.cubin_path == launch.cubin_path && other.geometry.block == launch.geometry.block &&
             other.geometry.grid == launch.geometry.grid &&
             other.geometry.dynamic_shared_bytes > launch.geometry.dynamic_shared_bytes;
    };
    if (!original_->tries_all &&
        (!family.is_worth_trying(block, own_block) || std::ranges::any_of(failures, had_more_shared))) {
      untried.insert(result.id);
      continue;
    }
    runner_->show_progress(untried.size(), order.size(), result.id);
    const bool is_programs_code = launch.cubin_path == own.cubin_path;
    const auto outcome = runner_->attempt(result, is_programs_code ? std::optional(most_seconds_) : std::nullopt);
    if (outcome && !outcome->mismatch) {
      family.any_passed = true;
      const bool has_fewer_threads = volume(block) < volume(own_block);
      has_free_block_ = has_free_block_ || (block != own_block && (!kind.contains("grid") || has_fewer_threads));
      continue;
    }
    if (outcome) {
      set_failure(result, Status::wrong_result, "differs from the program's output: " + *outcome->mismatch);
      look_for_partial_sums(*outcome);
    }
    if (!first_failure_)
      first_failure_ = fmt::format("block {} {}", configuration_label(result),
                                   outcome ? *result.reason : "fails: " + result.reason.value_or(""));
    has_failed_block_ = has_failed_block_ || !kind.contains("grid");
    family.failed.push_back(block);
    failures.push_back(launch);
  }
  std::erase_if(cases, [&](const Case& one) {
    const bool is_impossible = one.result.status == Status::skipped && one.result.id != original_->id;
    return untried.contains(one.result.id) || (is_impossible && !original_->tries_all);
  });
  reject_fewer_blocks(*runner_, cases, original_->id);
}

void CaptureCheck::try_each(std::vector<Case>& cases) {
  for (Case& one : cases) {
    Result& result = one.result;
    runner_->show_progress(&one - cases.data(), cases.size(), result.id);
    const auto outcome = runner_->attempt(result, most_seconds_);
    if (outcome) result.trial = outcome->facts;
    if (outcome && outcome->mismatch)
      set_failure(result, Status::wrong_result, "differs from the program's output: " + *outcome->mismatch);
    if (!is_failure(result.status) || original_->tries_all) continue;
    log::debug(fmt::format("{}: {} {}", result.id, name_of(result.status), result.reason.value_or("")));
    set_failure(result, Status::skipped, "did not give the program's output");
  }
}

void CaptureCheck::skip_unsuitable_blocks(std::vector<Case>& cases) const {
  const Dim3 own_block = runner_->launch(original_->id).geometry.block;
  for (Case& one : cases) {
    Result& result = one.result;
    // Edited source that is wrong at the program's own block is wrong.
    const bool counts = original_->tries_all || planned_block(one) == own_block || result.status == Status::failed;
    if (counts || !is_failure(result.status)) continue;
    log::debug(fmt::format("{}: {} {}", result.id, name_of(result.status), result.reason.value_or("")));
    set_failure(result, Status::skipped, "did not give the program's output");
  }
}

std::vector<int64_t> CaptureCheck::find_bounded_axes() const {
  std::vector<int64_t> axes;
  if (!original_->has_other_shapes) return axes;
  const LaunchGeometry own = runner_->launch(original_->id).geometry;
  for (size_t axis = 0; axis < std::max(axes_in_use(own.grid), axes_in_use(own.block)); ++axis) {
    Dim3 grid = own.grid;
    grid[axis] += original_->cluster[axis];
    const auto outcome = runner_->probe(TrialRequest{.id = original_->id, .grid = grid});
    if (outcome && !outcome->mismatch) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

Finding CaptureCheck::summarise(const std::vector<const Result*>& results) const {
  const auto is_other = [&](const Result* result) { return result->id != original_->id; };
  const auto others = std::ranges::count_if(results, is_other);
  const auto right =
      std::ranges::count_if(results, [&](const Result* one) { return is_other(one) && is_measured(*one); });
  if (right > 0) {
    return {finding_code::verified_by_program, Severity::info,
            "Each time is of a replay that gave the captured launch's output.",
            summed_output_ ? next_step() : std::nullopt};
  }
  const std::string block = format_extents(runner_->launch(original_->id).geometry.block);
  if (others == 0 && !obstacle_)
    return {finding_code::single_voter, Severity::info, "Only the program's own launch was tried."};
  const std::string why = others == 0            ? *obstacle_
                          : original_->tries_all ? "no other that was given has the program's output"
                                                 : first_failure_.value_or("the others do less on this input alone");
  return {finding_code::only_own_block, Severity::info,
          fmt::format("It is right only at its own block, {}: {}.", block, why), next_step()};
}

}  // namespace cudaprobe
