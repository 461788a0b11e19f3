#include "tune/search/nomination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "binary/symbols.hpp"
#include "judge/advice_parts.hpp"
#include "tune/finding_codes.hpp"
#include "tune/params.hpp"
#include "tune/ranking.hpp"
#include "tune/replay/fingerprint.hpp"

namespace cudaprobe {
namespace {

std::vector<const Result*> ranked_rows(const Report& report, int64_t device, const std::string& sweep) {
  std::vector<const Result*> rows;
  for (const Result& result : report.results) {
    if (result.device == device && result.name == sweep && result.verified == true) rows.push_back(&result);
  }
  return fastest_first(rows);
}

// Each candidate costs a launch beside every one that is checked. The fastest may all share a fault, so the rest of
// the places are spread over the slower ones, and go to powers of two where there are any.
std::vector<const Result*> shortlist(std::vector<const Result*> faster, const Result& preferred) {
  constexpr size_t most = 8;
  constexpr size_t fastest = 3;
  std::erase(faster, &preferred);
  faster.insert(faster.begin(), &preferred);
  if (faster.size() <= most) return faster;
  std::vector<const Result*> rest(faster.begin() + fastest, faster.end());
  faster.resize(fastest);
  const auto is_unusual = [](const Result* row) {
    return !std::has_single_bit(static_cast<uint64_t>(volume(sweep_params(*row).block.value())));
  };
  if (!std::ranges::all_of(rest, is_unusual)) std::erase_if(rest, is_unusual);
  const size_t places = std::min(most - fastest, rest.size());
  for (size_t place = 1; place <= places; ++place) faster.push_back(rest[place * rest.size() / places - 1]);
  return faster;
}

std::vector<CheckedBuffer> checked_buffers(const KernelInputs& inputs, const Capture& capture, const Result& original,
                                           const std::optional<double>& given_tolerance,
                                           const std::vector<int64_t>& overwritten) {
  const auto tolerance_of = [&](const std::string& label) {
    const OutputFingerprint* const output = find_output(original.trial.value().outputs, label);
    return given_tolerance.value_or(output == nullptr ? 0 : output->tolerance);
  };
  std::vector<CheckedBuffer> buffers;
  for (int64_t position = 0; position < std::ssize(inputs.parameters); ++position) {
    for (const Slot& slot : inputs.parameters[position].slots) {
      const auto input = std::ranges::find(inputs.buffers, slot.bits, &BufferInput::address);
      if (input == inputs.buffers.end()) continue;
      const Contents& contents = input->contents;
      buffers.push_back({contents.label, position, slot.offset, std::nullopt, contents.type, input->check,
                         format_of(contents.type).is_floating() ? tolerance_of(contents.label) : 0,
                         std::ranges::count(overwritten, input - inputs.buffers.begin()) > 0});
    }
  }
  for (const SavedMemory& saved : capture.variables) {
    const auto input = std::ranges::find(inputs.variables, demangle(saved.symbol), &VariableInput::name);
    if (input == inputs.variables.end() || !input->type) continue;
    buffers.push_back({.label = input->name,
                       .variable = saved.symbol,
                       .type = *input->type,
                       .tolerance = tolerance_of("::" + input->name)});
  }
  return buffers;
}

class NominationVerdict {
 public:
  NominationVerdict(const Nomination& nomination, CheckOutcome outcome, Report& report,
                    std::vector<SideEffects> effects)
      : nomination_(&nomination),
        outcome_(std::move(outcome)),
        effects_(std::move(effects)),
        report_(&report),
        kernel_(&kernel_with(nomination.check.symbol)),
        ranked_(ranked_rows(report, nomination.device, nomination.sweep)),
        own_(original_among(ranked_)) {
    // The rest were tried for other kernels' edits.
    outcome_.candidates.resize(nomination.ids.size());
    effects_.resize(nomination.ids.size());
    for (size_t i = 0; i < effects_.size(); ++i) {
      CandidateOutcome& one = outcome_.candidates[i];
      if (one.failure) effects_[i].fault.reset();
      if (effects_[i].fault) one.failure.emplace();
      if (effects_[i].doubt) one.speedup.reset();
    }
  }

  std::optional<size_t> winner() const {
    const auto best = best_that_held();
    return best && is_beyond_noise(*best) ? best : std::nullopt;
  }

  void conclude() {
    kernel_->best = configuration_label(*own_);
    kernel_->speedup = 1;
    kernel_->saved_share = kernel_->saved_seconds = 0;
    const auto best = best_that_held();
    const bool has_winner = winner().has_value();
    const auto standing = std::ranges::find(outcome_.candidates, false,
                                            [](const CandidateOutcome& one) { return one.failure.has_value(); });
    if (has_winner) {
      recommend(*best);
    } else if (best) {
      add(finding_code::best_block,
          fmt::format("Keep block {}. Block {} shows no clear gain in the program: it is {} as fast there{}, and {} in "
                      "the replay.",
                      *kernel_->best, label(*best), times(worth(*best)),
                      seconds_lost_by_others(*best) > 0 ? ", with what its edit costs other kernels" : "",
                      times(replayed_speedup(*best))));
    } else if (standing != outcome_.candidates.end()) {
      leave_unproven(standing - outcome_.candidates.begin());
    } else {
      kernel_->has_only_own_block = true;
      add(finding_code::only_own_block,
          fmt::format("Keep block {}. No faster one that was checked is right in the program: {}.", *kernel_->best,
                      describe_failure(0)),
          "The kernel depends on its block. Look for a size that is written into it, or that its data must fit.");
    }
    if (best && candidate(0).failure) {
      add(finding_code::wrong_in_program,
          fmt::format("The replay's winner is not recommended: {}.", describe_failure(0)));
    }
    unrank_rows(has_winner ? row(*best) : nullptr);
  }

 private:
  ProgramKernel& kernel_with(const std::string& symbol) const {
    return *std::ranges::find(report_->program.value().kernels, symbol, &ProgramKernel::symbol);
  }

  const CandidateOutcome& candidate(size_t i) const { return outcome_.candidates.at(i); }
  const Result* row(size_t i) const { return *std::ranges::find(ranked_, nomination_->ids.at(i), &Result::id); }
  std::string label(size_t i) const { return configuration_label(*row(i)); }
  double replayed_speedup(size_t i) const { return seconds_of(*own_) / seconds_of(*row(i)); }

  void add(const char* code, std::string message, Advice advice = std::nullopt) const {
    add_about({.device = nomination_->device, .subject = sweep_subject(*own_)},
              Finding{code, Severity::info, std::move(message), std::move(advice)}, report_->findings);
  }

  double seconds_lost_by_others(size_t i) const {
    double saved = 0;
    for (const SideEffects::Kernel& other : effects_[i].kernels) saved += other.outcome.saved_seconds;
    return std::max(0.0, -saved);
  }

  // Its speed-up, with what its edit costs other kernels charged to it.
  double worth(size_t i) const {
    const double speedup = candidate(i).speedup.value();
    if (speedup <= 1 || candidate(i).saved_seconds <= 0) return speedup;
    return speedup / (1 + (speedup - 1) * seconds_lost_by_others(i) / candidate(i).saved_seconds);
  }

  std::string describe_failure(size_t i) const {
    if (effects_[i].fault) return fmt::format("block {} {}", label(i), *effects_[i].fault);
    const CheckFailure& failure = candidate(i).failure.value();
    return fmt::format("block {} is wrong on launch {} of {}, where {}", label(i), failure.launch,
                       std::max(failure.launch, outcome_.launches), failure.reason);
  }

  // A later one must be measurably faster than the one that the replay prefers.
  std::optional<size_t> best_that_held() const {
    constexpr double margin = 1.02;
    std::optional<size_t> best;
    for (size_t i = 0; i < outcome_.candidates.size() && !outcome_.obstacle; ++i) {
      if (candidate(i).failure || !candidate(i).speedup) continue;
      if (!best || worth(i) > margin * worth(*best)) best = i;
    }
    return best;
  }

  void note_gain(ProgramKernel& kernel, std::string launch, const CandidateOutcome& held) const {
    const ProgramRun& program = *report_->program;
    kernel.best = std::move(launch);
    kernel.speedup = round_to_digits(*held.speedup, 4);
    kernel.saved_seconds = round_to_digits(held.saved_seconds, 4);
    kernel.launches_checked = held.launches_right;
    kernel.changes_bits = held.changes_bits;
    kernel.saved_share.reset();
    if (!program.lacks_kernels && program.kernel_seconds > 0)
      kernel.saved_share = round_to_digits(held.saved_seconds / program.kernel_seconds, 4);
  }

  // Gives the sentence about the other kernels. Their own sweeps assumed the source as it is.
  std::string note_edit(size_t best, const BlockEdit& edit) const {
    kernel_->edit = edit.text;
    std::vector<std::string> names;
    for (const SideEffects::Kernel& other : effects_[best].kernels) {
      ProgramKernel& kernel = kernel_with(other.symbol);
      note_gain(kernel, format_extents(other.block), other.outcome);
      kernel.edit = edit.text;
      names.push_back(shorten_name(kernel.name));
      for (const Result* row :
           faster_than_original(ranked_rows(*report_, nomination_->device, kernel.sweep.value_or("")))) {
        set_failure(report_->results[row - report_->results.data()], Status::skipped,
                    "its block follows the edit for " + shorten_name(kernel_->name));
      }
    }
    return names.empty() ? "" : fmt::format(" The edit also changes {}, which stayed right.", join_words(names));
  }

  void recommend(size_t best) const {
    const CandidateOutcome& held = candidate(best);
    const ProgramRun& program = *report_->program;
    note_gain(*kernel_, label(best), held);
    std::string message = fmt::format("Use block {}. In the program it is {} as fast as {}, and was {}, {}.",
                                      label(best), times(*held.speedup), configuration_label(*own_),
                                      right_on_launches(held.launches_right, outcome_.launches),
                                      held.changes_bits ? "though some bits differ by rounding" : "bit for bit");
    if (const int64_t others = kernel_->calls - outcome_.launches; others > 0) {
      message += fmt::format(" Leave the {} with another shape, which were not checked.", others);
    }
    const auto edit = nomination_->edits.find(best);
    if (edit != nomination_->edits.end()) message += note_edit(best, edit->second);
    add(finding_code::best_block, std::move(message), row(best)->sweep.value().launch);
    constexpr double least_wall_share = 0.02;
    if (const double share = held.saved_seconds / program.wall_seconds.value_or(0);
        share < least_wall_share && kernel_->seconds > 0) {
      add(finding_code::small_wall_gain,
          fmt::format("That saves {} of the program's {}, which is under 2%.", format_seconds(held.saved_seconds),
                      format_seconds(*program.wall_seconds)),
          "'cudaprobe profile' shows where the rest of its time goes.");
    }
  }

  // Two runs of one launch differ by about 2%, and those of a short kernel by a quarter of a microsecond.
  bool is_beyond_noise(size_t i) const {
    const CandidateOutcome& held = candidate(i);
    constexpr double least_speedup = 1.02;
    constexpr double jitter_seconds = 0.25e-6;
    const double saved_by_each =
        (held.saved_seconds - seconds_lost_by_others(i)) / static_cast<double>(std::max<int64_t>(1, outcome_.launches));
    return worth(i) >= least_speedup && saved_by_each * std::sqrt(held.launches_right) >= jitter_seconds;
  }

  void leave_unproven(size_t i) const {
    kernel_->unproven = label(i);
    const int64_t right = candidate(i).launches_right;
    const std::string why = outcome_.obstacle.value_or(effects_[i].doubt.value_or(
        right == 0 ? "the program did not make the launch again" : "its trials were not timed"));
    add(finding_code::unproven_block, fmt::format("Block {} is {} as fast in the replay, but unproven, so it is not "
                                                  "recommended: {}. It was checked on {} of {} launches.",
                                                  label(i), times(replayed_speedup(i)), why,
                                                  std::max<int64_t>(1, right), std::max(kernel_->calls, right)));
  }

  // No row may stand above the recommended one unless it held too.
  void unrank_rows(const Result* winner) const {
    std::vector<std::pair<const Result*, std::string>> reasons;
    for (const Result* other : ranked_) {
      const size_t i = std::ranges::find(nomination_->ids, other->id) - nomination_->ids.begin();
      const bool was_checked = i < nomination_->ids.size();
      const bool is_ahead = winner != nullptr && !is_tied(*other, *winner);
      if (was_checked && (effects_[i].fault || (effects_[i].doubt && !candidate(i).failure))) {
        reasons.emplace_back(other,
                             effects_[i].fault ? "wrong in another kernel" : "unproven, since " + *effects_[i].doubt);
      } else if (was_checked && candidate(i).failure) {
        reasons.emplace_back(other, fmt::format("wrong on launch {} of the program", candidate(i).failure->launch));
      } else if (!was_checked && other != own_ && (is_ahead || kernel_->has_only_own_block)) {
        reasons.emplace_back(other, "not checked in the program");
      }
    }
    for (auto& [result, reason] : reasons)
      set_failure(report_->results[result - report_->results.data()], Status::skipped, std::move(reason));
  }

  const Nomination* nomination_;
  CheckOutcome outcome_;
  std::vector<SideEffects> effects_;
  Report* report_;
  ProgramKernel* kernel_;
  std::vector<const Result*> ranked_;
  const Result* own_;
};

}  // namespace

bool gives_launch_formulas(const FileSweepOptions& options) {
  return options.launch.grid || !options.items_per_thread.empty() || options.shared_bytes ||
         options.shared_bytes_per_thread > 0;
}

CandidateLaunch as_candidate(const SweepPlan& sweep, const Result& row) {
  if (const BlockEdit* const edit = sweep.rebuilt ? sweep.rebuilt->edit_of(row.id) : nullptr)
    return edit->effects.kernels.at(0).launch;
  return {sweep.spec.configurations.at(row.id).geometry, !row.params.contains("grid"), row.params.contains("shared")};
}

std::optional<Nomination> nominate(const Report& report, int64_t device, const SweepPlan& sweep, const Capture& capture,
                                   const FileSweepOptions& options, const ReplayFacts& facts) {
  const auto ranked = ranked_rows(report, device, sweep.description.name);
  const auto faster = faster_than_original(ranked);
  if (original_among(ranked) == nullptr) return std::nullopt;
  const auto holds_addresses = [](const auto& memories) {
    return std::ranges::any_of(memories, &SavedMemory::holds_addresses);
  };
  Nomination nomination{sweep.description.name,
                        device,
                        {.symbol = capture.symbol,
                         .captured = capture.geometry,
                         .buffers = checked_buffers(sweep.spec.inputs, capture, *original_among(ranked),
                                                    options.relative_tolerance, facts.overwritten_buffers),
                         .has_one_shape = gives_launch_formulas(options),
                         .judges_update = !options.relative_tolerance,
                         .follows_pointers = holds_addresses(capture.allocations) || holds_addresses(capture.variables),
                         .bounded_axes = facts.bounded_axes}};
  if (faster.empty()) return nomination;
  for (const Result* row : shortlist(faster, recommended(ranked))) {
    if (const BlockEdit* const edit = sweep.rebuilt ? sweep.rebuilt->edit_of(row->id) : nullptr)
      nomination.edits.emplace(nomination.ids.size(), *edit);
    nomination.ids.push_back(row->id);
    nomination.check.candidates.push_back(as_candidate(sweep, *row));
  }
  return nomination;
}

void conclude_nomination(const Nomination& nomination, const CheckOutcome& outcome, Report& report,
                         const std::vector<SideEffects>& effects) {
  NominationVerdict(nomination, outcome, report, effects).conclude();
}

std::optional<size_t> winning_candidate(const Nomination& nomination, const CheckOutcome& outcome, Report& report,
                                        const std::vector<SideEffects>& effects) {
  return NominationVerdict(nomination, outcome, report, effects).winner();
}

}  // namespace cudaprobe
