#include "probes/sweep/spec/screening.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"
#include "probes/sweep/ranking.hpp"
#include "probes/sweep/spec/coverage.hpp"
#include "probes/sweep/spec/disagreement.hpp"
#include "probes/sweep/spec/election.hpp"
#include "probes/sweep/spec/fingerprint.hpp"
#include "probes/sweep/spec/spikes.hpp"

namespace cudaprobe {
namespace {

class Screening {
 public:
  Screening(Trials& trials, std::vector<Case>& cases, const LaunchDoubts& doubts, Scrutiny scrutiny)
      : trials_(&trials),
        cases_(&cases),
        doubts_(&doubts),
        scrutiny_(scrutiny),
        trusted_(trials.reference()),
        coverage_(trials, doubts, voters_) {
    for (const BufferInput& buffer : trials.spec().inputs.buffers) {
      if (buffer.expected) expected_.push_back(buffer.contents.label + " with " + buffer.expected->path);
    }
  }

  Screened screen() {
    try_all();
    if (voters_.empty()) {
      explain_silence();
    } else if (is_launch_sound() && is_output_telling() && !is_unchecked()) {
      compare_outputs();
    }
    if (screened_.allows_winner() && !voters_.empty()) finish();
    return std::move(screened_);
  }

 private:
  // A launch that a program really made needs no second look at its grid or its outputs.
  bool is_captured() const { return trials_->spec().inputs.is_captured; }
  bool knows_the_answer() const { return trusted_ || !expected_.empty(); }

  bool ignores_every_output() const {
    const auto compares = [](const Voter& voter) {
      const auto is_ignored = [](const OutputFingerprint& output) { return output.check == "ignore"; };
      return voter.outputs().empty() || !std::ranges::all_of(voter.outputs(), is_ignored);
    };
    return !voters_.empty() && std::ranges::none_of(voters_, compares);
  }

  bool is_unchecked() const {
    return scrutiny_ == Scrutiny::unchecked || ignores_every_output() || (launched_ == 1 && !knows_the_answer());
  }

  // Rules out a winner. Whoever asked for no comparison gets a warning instead. Returns whether the sweep goes on.
  bool object(Finding finding) {
    const bool goes_on = is_unchecked() && scrutiny_ != Scrutiny::as_reference;
    finding.severity = goes_on ? Severity::warning : Severity::error;
    if (!goes_on) finding.message.insert(0, "No winner. ");
    screened_.findings.push_back(std::move(finding));
    return goes_on;
  }

  // Runs each once, and sorts those that survive into voters and idlers.
  void try_all() {
    for (size_t i = 0; i < cases_->size(); ++i) {
      Result& result = (*cases_)[i].result;
      if (result.status != Status::ok) continue;
      trials_->show_progress(i, cases_->size(), result.id);
      auto outcome = trials_->attempt(result);
      if (result.status != Status::skipped) ++launched_;
      if (!outcome) continue;
      result.trial = outcome->facts;
      if (outcome->changed_something) voters_.push_back({&result, std::move(*outcome)});
      if (voters_.empty() || voters_.back().result != &result) idlers_.push_back(&result);
    }
    // A right output can tell whether doing nothing was right.
    if (voters_.empty() || knows_the_answer()) return;
    for (Result* idler : idlers_) set_failure(*idler, Status::wrong_result, "changed no buffer, though others did");
  }

  void explain_silence() {
    if (!idlers_.empty()) {
      Finding finding{"no_output", Severity::warning, "No configuration changed any buffer or variable.",
                      "The kernel may return early with these arguments, or find its outputs already right. Check "
                      "them, and set them with --arg."};
      if (knows_the_answer()) return screened_.findings.push_back(std::move(finding));
      object(std::move(finding));
    } else if (launched_ > 0) {
      Finding finding = doubts_->likely_cause.value_or(
          Finding{"no_survivor", Severity::warning, "Every launch failed, so the arguments or the grid are wrong.",
                  "Check them against the host code. A buffer may need to be longer, as in --arg 'x=random:3*n', "
                  "and a thread that handles several items needs --grid."});
      finding.advice = trim(finding.advice.value_or("") + " " + doubts_->further_advice);
      screened_.findings.push_back(std::move(finding));
    }
  }

  // Whether the grid and the block are ones that the kernel could be meant for.
  bool is_launch_sound() {
    if (is_captured()) return true;
    if (doubts_->likely_cause && !knows_the_answer()) {
      if (doubts_->grid_is_guessed) return object(*doubts_->likely_cause);
      if (is_unchecked()) screened_.findings.push_back(*doubts_->likely_cause);
    }
    shortfall_ = expected_.empty() ? coverage_.find_shortfall(coverage_.typical()) : std::nullopt;
    if (shortfall_ && shortfall_->severity == Severity::error) return object(*std::exchange(shortfall_, {}));
    const auto surplus = shortfall_ ? std::nullopt : coverage_.find_surplus();
    return !surplus || object(*surplus);
  }

  bool is_output_telling() {
    if (knows_the_answer() || is_unchecked() || !is_mostly_not_finite(coverage_.typical())) return true;
    return object(
        {"output_not_finite", Severity::warning,
         "Nearly all of the output is NaN or infinite, where a wrong answer cannot show.",
         "Give the kernel inputs in its range with --arg, such as x=0.5..1, and set its variables with --symbol."});
  }

  void compare_outputs() {
    const size_t alike = largest_likeness(voters_).size();
    if (!knows_the_answer() && 2 * alike <= voters_.size()) {
      if (auto per_block = suspect_per_block_output(*trials_, voters_)) return disagree(std::move(*per_block));
    }
    if (const auto gap = look_for_dropped_elements(alike == voters_.size())) {
      object(*gap);
    } else if (!expected_.empty() && !is_captured()) {
      add_info("verified_by_file", fmt::format("Each run compared {}.", join_words(expected_)));
    } else if (!trusted_) {
      vote();
    }
  }

  std::optional<Finding> look_for_dropped_elements(bool is_unanimous) {
    // Among this many outputs, a lane that is dropped holds the largest term of some.
    constexpr int64_t telling_outputs = 1 << 14;
    for (const OutputFingerprint& output : coverage_.typical().outputs()) {
      if (!is_reduction(output, trials_->spec().inputs)) continue;
      screened_.has_reduction |= output.check || output.written < telling_outputs || !is_unanimous;
    }
    const bool has_others = voters_.size() > 1 || (trusted_ && *trusted_ != voters_.front().id());
    if (!screened_.has_reduction || !has_others) return std::nullopt;
    auto gap = reject_dropped_elements(*trials_, voters_, trusted_);
    drop_failures();
    return expected_.empty() ? gap : std::nullopt;
  }

  void drop_failures() {
    std::erase_if(voters_, [](const Voter& voter) { return voter.result->status != Status::ok; });
  }

  // False if the candidate is, or now becomes, a failure.
  bool with_reference(size_t candidate, const std::function<void()>& work) {
    Result& result = *voters_[candidate].result;
    if (result.status != Status::ok) return false;
    trials_->hold_to(result.id);
    try {
      work();
      return true;
    } catch (const ReferenceFailed& failure) {
      set_failure(result, failure.cause.status(), failure.cause.what());
      trials_->hold_to(std::nullopt);
      return false;
    }
  }

  std::vector<size_t> poll(size_t candidate, const std::vector<size_t>& others) {
    std::vector<size_t> agreeing;
    with_reference(candidate, [&] {
      for (const size_t other : others) {
        if (voters_[other].is_identical_to(voters_[candidate])) {
          agreeing.push_back(other);
          continue;
        }
        trials_->show_progress(other, voters_.size(), voters_[other].id());
        const auto outcome = trials_->attempt(*voters_[other].result);
        if (outcome && !outcome->mismatch) agreeing.push_back(other);
      }
    });
    return agreeing;
  }

  // Fingerprints find the candidates cheaply. Only whole outputs decide.
  std::vector<size_t> elect() {
    const std::vector<size_t> alike = largest_likeness(voters_);
    auto group = largest_agreement(alike, [this](size_t one, const auto& others) { return poll(one, others); })
                     .value_or(std::vector{
                         alike.size() > 1 ? alike[0] : static_cast<size_t>(&coverage_.typical() - voters_.data())});
    std::vector<size_t> rest;
    for (size_t i = 0; i < voters_.size(); ++i) {
      const bool was_polled = alike.size() > 1 && std::ranges::binary_search(alike, i);
      if (!was_polled && i != group[0]) rest.push_back(i);
    }
    if (!rest.empty()) std::ranges::copy(poll(group[0], rest), std::back_inserter(group));
    return group;
  }

  void vote() {
    if (voters_.empty()) return;
    if (voters_.size() == 1) {
      const std::string label = configuration_label(*voters_[0].result);
      return disagree({"single_voter", Severity::warning,
                       fmt::format("Only block {} gave an output, so there is nothing to compare it with.", label),
                       "If it is the right launch, time it alone by giving only it to --block."});
    }
    const std::vector<size_t> group = elect();
    const int64_t written = voters_[group[0]].written();
    const auto does_more = [&](const Voter& voter) {
      return voter.written() > written && !is_same_count(written, voter.written());
    };
    const auto busier = std::ranges::find_if(voters_, does_more);
    bool has_reference = false;
    for (size_t i = 0; 2 * group.size() > voters_.size() && busier == voters_.end() && i < group.size(); ++i) {
      has_reference = with_reference(group[i], [this] { trials_->make_reference(); });
      if (has_reference) break;
    }
    if (!has_reference) {
      trials_->hold_to(std::nullopt);
      Finding finding = describe_disagreement(voters_, group);
      if (busier != voters_.end() && group.size() > 1) {
        finding.message += fmt::format(" Block {} writes more than they do.", configuration_label(*busier->result));
      }
      return disagree(explain_disagreement(std::move(finding)));
    }
    add_info("verified_by_agreement",
             fmt::format("{} of {} outputs agree. Agreement is not proof: a fault that they share goes unseen without "
                         "--expect or --against.",
                         group.size(), voters_.size()));
    if (group.size() == voters_.size()) return;
    screened_.findings.back().advice =
        "If only the rounding differs, raise --rtol. If the output rightly depends on the block size, give --check, or "
        "--no-verify to rank them all as unchecked.";
  }

  // The likeliest cause, or else the bare facts.
  Finding explain_disagreement(Finding facts) {
    drop_failures();
    if (doubts_->likely_cause || voters_.empty()) return facts;
    const Voter& idlest = *std::ranges::min_element(voters_, {}, &Voter::written);
    if (!shortfall_ && &idlest != &coverage_.typical()) shortfall_ = coverage_.find_shortfall(idlest);
    if (shortfall_) return *shortfall_;
    const Voter& typical = coverage_.typical();
    if (coverage_.repeats(typical)) return facts;
    return {"no_agreement", Severity::warning,
            fmt::format("The output of block {} differs from run to run.", configuration_label(*typical.result)),
            "Blocks may overlap: check the grid against the host code. If atomics rightly decide the order, give "
            "--check POS=sum or POS=ignore. Otherwise look for a race."};
  }

  void disagree(Finding finding) {
    if (const auto& cause = doubts_->likely_cause) {
      finding = {cause->code, Severity::warning, cause->message + " " + finding.message, cause->advice};
    }
    finding.advice = trim(finding.advice.value_or("") + " " + doubts_->further_advice) +
                     " --expect or --against can supply the right output. As a last resort, --no-verify ranks them all "
                     "as unchecked.";
    object(std::move(finding));
  }

  void add_info(const char* code, std::string message) {
    screened_.findings.push_back({code, Severity::info, std::move(message)});
  }

  // The warnings and the fingerprints that go with times.
  void finish() {
    drop_failures();
    if (voters_.empty() || is_captured()) return;
    std::vector<Finding>& findings = screened_.findings;
    if (shortfall_) findings.push_back(*shortfall_);
    const auto is_about_grid = [](const Finding& finding) { return finding.code.starts_with("grid_"); };
    for (Finding& finding : suspect_outputs(voters_, trials_->spec().inputs)) {
      if (finding.code != "partial_output" || std::ranges::none_of(findings, is_about_grid))
        findings.push_back(finding);
    }
    if (is_unchecked()) return finish_unchecked();
    const auto reference = std::ranges::find(voters_, trials_->reference().value_or(""), &Voter::id);
    warn_of_stray_reads(reference == voters_.end() ? coverage_.typical() : *reference);
  }

  void finish_unchecked() {
    for (const Voter& voter : voters_) {
      if (coverage_.repeats(voter)) continue;
      for (OutputFingerprint& output : voter.result->trial->outputs) output.sums = output.scales = {};
    }
    if (scrutiny_ == Scrutiny::as_reference && !ignores_every_output()) trials_->hold_to(voters_.front().id());
    if (scrutiny_ != Scrutiny::usual || launched_ > 1) return;
    screened_.findings.push_back({"single_voter", Severity::info,
                                  "Only one configuration gave an output, so it is unchecked.",
                                  "Sweep more blocks, or give the right output with --expect or --against."});
  }

  void warn_of_stray_reads(const Voter& voter) {
    const auto buffers = coverage_.buffers_read_beyond(voter);
    if (buffers.empty() || !coverage_.repeats(voter)) return;
    screened_.findings.push_back(
        {"reads_out_of_bounds", Severity::warning,
         fmt::format("The output depends on memory outside {}.", join_words(buffers)),
         fmt::format("If the kernel expects a longer buffer, give its length, as in --arg '{}=random:3*n'.",
                     buffers[0])});
  }

  Trials* trials_;
  std::vector<Case>* cases_;
  const LaunchDoubts* doubts_;
  Scrutiny scrutiny_;
  std::optional<std::string> trusted_;
  std::vector<std::string> expected_;
  size_t launched_ = 0;
  std::vector<Voter> voters_;
  std::vector<Result*> idlers_;
  Coverage coverage_;
  std::optional<Finding> shortfall_;  // of a grid that the user gave
  Screened screened_;
};

}  // namespace

bool Screened::allows_winner() const { return std::ranges::count(findings, Severity::error, &Finding::severity) == 0; }

Screened screen_configurations(Trials& trials, std::vector<Case>& cases, const LaunchDoubts& doubts,
                               Scrutiny scrutiny) {
  return Screening(trials, cases, doubts, scrutiny).screen();
}

}  // namespace cudaprobe
