#include "probes/sweep/spec/screening.hpp"

#include <fmt/format.h>

#include <set>

#include "model/format.hpp"
#include "model/text.hpp"
#include "probes/sweep/spec/election.hpp"

namespace cudaprobe {
namespace {

// It ends the sweep only if it comes while results are being timed.
struct ReferenceFailed : Error {
  ReferenceFailed(const std::string& id, const CaseFailure& failure)
      : Error(error_code::measurement_failed, fmt::format("running {} again as the reference: {}", id, failure.what()),
              "A kernel that fails only sometimes may have a race: try compute-sanitizer."),
        cause(failure) {}
  CaseFailure cause;
};

class Screening {
 public:
  Screening(Supervisor& supervisor, const DeviceInfo& device, PrepareKernelRequest setup, std::vector<Case>& cases)
      : supervisor_(&supervisor), device_(&device), setup_(std::move(setup)), cases_(&cases) {}

  // Runs each once, and sorts those that survive into voters and idlers.
  void try_all(bool has_expectations) {
    prepare(std::nullopt);
    for (size_t i = 0; i < cases_->size(); ++i) {
      const auto outcome = attempt(i);
      if (!outcome) continue;
      (outcome->changed_something ? voters_ : idlers_).push_back(i);
      not_finite_.insert(outcome->not_finite.begin(), outcome->not_finite.end());
      for (const auto& [label, share] : outcome->changed_shares)
        changed_shares_[label] = std::max(changed_shares_[label], share);
    }
    // A file can tell whether doing nothing was right.
    if (voters_.empty() || has_expectations) return;
    for (const size_t i : idlers_) set_failure(result(i), Status::wrong_result, "changed no buffer, though others did");
  }

  std::vector<Finding> warnings() const {
    std::vector<Finding> findings;
    if (voters_.empty() && !idlers_.empty()) {
      findings.push_back({"no_output", Severity::warning, "No configuration changed any buffer or variable.",
                          "The kernel may return early with these arguments. Check them, and set them with --arg."});
    }
    for (const auto& [label, share] : changed_shares_) {
      // Less than this is a reduction's output; more is a stencil that leaves its edges.
      if (share < 0.1 || share > 0.9) continue;
      findings.push_back(
          {"partial_output", Severity::warning,
           fmt::format("No configuration changed more than {} of {}.", format_percent(share, 0), label),
           "If it should write all of it, check the order of the integers and that the grid covers the problem."});
    }
    if (!not_finite_.empty()) {
      findings.push_back({"output_not_finite", Severity::warning,
                          fmt::format("The kernel wrote NaN or infinity to {}, where a wrong answer cannot show.",
                                      join_words({not_finite_.begin(), not_finite_.end()})),
                          "Give it inputs in its range with --arg."});
    }
    return findings;
  }

  std::optional<Finding> vote() {
    if (voters_.empty()) return std::nullopt;
    const auto winners =
        largest_agreement(voters_, [this](size_t one, const auto& others) { return poll(one, others); });
    prepare(std::nullopt);
    for (const size_t winner : winners.value_or(std::vector<size_t>{})) {
      if (with_reference(winner, [this] { supervisor_->worker_on(*device_); })) break;
    }
    if (voters_.size() == 1) {
      return Finding{"single_voter", Severity::info, "Only one configuration gave an output, so it is unchecked.",
                     "Sweep more blocks, or give the right output with --expect."};
    }
    if (!winners) {
      return Finding{
          "no_agreement", Severity::warning,
          "The configurations give different outputs, and no group is the largest. Any of them may be wrong.",
          "Give the right output with --expect. If it rightly depends on the block size, use --no-verify."};
    }
    Finding finding{"verified_by_agreement", Severity::info,
                    fmt::format("{} of {} outputs agree. Agreement is not proof: a fault that they share goes unseen "
                                "without --expect.",
                                winners->size(), voters_.size())};
    if (winners->size() < voters_.size()) {
      finding.advice =
          "If the output rightly depends on the block size, --no-verify ranks them all as unchecked. "
          "If only the rounding differs, raise --rtol.";
    }
    return finding;
  }

 private:
  Result& result(size_t i) const { return (*cases_)[i].result; }

  void prepare(std::optional<size_t> reference) {
    setup_.reference = reference ? std::optional(result(*reference).id) : std::nullopt;
    const double seconds = supervisor_->startup_timeout_seconds() + supervisor_->case_timeout_seconds();
    supervisor_->prepare_workers([setup = setup_, seconds](Worker& worker) {
      try {
        worker.ask(setup, seconds);
      } catch (const CaseFailure& failure) {
        if (setup.reference && failure.status() != Status::failed) throw ReferenceFailed(*setup.reference, failure);
        // No configuration is to blame, and none would fare better.
        throw Error(error_code::measurement_failed, fmt::format("the kernel's data: {}", failure.what()),
                    "Each buffer is held twice, and each output once more. Use a smaller --size.");
      }
    });
  }

  // Nothing if the case is, or now becomes, a failure.
  std::optional<TrialOutcome> attempt(size_t i) {
    if (result(i).status != Status::ok) return std::nullopt;
    supervisor_->progress().show(i, cases_->size(), "checking " + result(i).id);
    try {
      auto outcome = supervisor_->worker_on(*device_).ask(TrialRequest{setup_.name, result(i).id},
                                                          supervisor_->case_timeout_seconds());
      if (!outcome.overrun) return outcome;
      set_failure(result(i), Status::wrong_result, *outcome.overrun);
    } catch (const CaseFailure& failure) {
      set_failure(result(i), failure.status(), failure.what());
    }
    return std::nullopt;
  }

  // False if the candidate is, or now becomes, a failure.
  bool with_reference(size_t candidate, const std::function<void()>& work) {
    if (result(candidate).status != Status::ok) return false;
    prepare(candidate);
    try {
      work();
      return true;
    } catch (const ReferenceFailed& failure) {
      set_failure(result(candidate), failure.cause.status(), failure.cause.what());
      prepare(std::nullopt);
      return false;
    }
  }

  std::vector<size_t> poll(size_t candidate, const std::vector<size_t>& others) {
    std::vector<size_t> agreeing;
    with_reference(candidate, [&] {
      for (const size_t other : others) {
        if (const auto outcome = attempt(other); outcome && !outcome->mismatch) agreeing.push_back(other);
      }
    });
    return agreeing;
  }

  Supervisor* supervisor_;
  const DeviceInfo* device_;
  PrepareKernelRequest setup_;
  std::vector<Case>* cases_;
  std::vector<size_t> voters_;
  std::vector<size_t> idlers_;
  std::set<std::string> not_finite_;
  std::map<std::string, double> changed_shares_;
};

}  // namespace

std::vector<Finding> screen_configurations(Supervisor& supervisor, const DeviceInfo& device, PrepareKernelRequest setup,
                                           bool verify, std::vector<Case>& cases) {
  std::vector<std::string> expected;
  for (const BufferInput& buffer : setup.spec.inputs.buffers) {
    if (buffer.expected_path)
      expected.push_back(fmt::format("{} with {}", buffer.contents.label, *buffer.expected_path));
  }
  Screening screening(supervisor, device, std::move(setup), cases);
  screening.try_all(!expected.empty());
  std::vector<Finding> findings = screening.warnings();
  if (!expected.empty()) {
    findings.push_back(
        {"verified_by_file", Severity::info, fmt::format("Each run compared {}.", join_words(expected))});
  } else if (const auto outcome = verify ? screening.vote() : std::nullopt) {
    findings.push_back(*outcome);
  }
  return findings;
}

}  // namespace cudaprobe
