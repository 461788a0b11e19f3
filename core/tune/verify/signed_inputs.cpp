#include "tune/verify/signed_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace cudaprobe {
namespace {

// Mostly positive, since a sum that cancels to nearly nothing would differ by its rounding alone.
constexpr double lowest = -0.5;

KernelInputs with_signed(KernelInputs inputs, const std::vector<size_t>& buffers) {
  for (BufferInput& buffer : inputs.buffers) buffer.expected.reset();
  for (const size_t buffer : buffers) {
    inputs.buffers[buffer].contents.uneven = false;
    inputs.buffers[buffer].contents.low = lowest;
  }
  return inputs;
}

int64_t count_not_finite(const TrialOutcome& outcome) {
  return std::accumulate(outcome.facts.outputs.begin(), outcome.facts.outputs.end(), int64_t{0},
                         [](int64_t sum, const OutputFingerprint& output) { return sum + output.not_finite; });
}

}  // namespace

std::optional<std::string> compare_on_signed_inputs(KernelRunner& runner, std::vector<Result>& rows,
                                                    const std::string& against) {
  const KernelInputs usual = runner.spec().inputs;
  const std::optional<std::string> reference = runner.reference();
  std::vector<size_t> all;
  for (size_t i = 0; i < usual.buffers.size(); ++i) {
    if (usual.buffers[i].contents.uneven) all.push_back(i);
  }
  const auto before =
      reference && !all.empty() && !rows.empty() ? runner.probe(TrialRequest{.id = *reference}) : std::nullopt;
  if (!before) return std::nullopt;

  // A kernel that takes a root, or makes an index of a value, is not meant for these.
  const auto suits_reference = [&](const std::vector<size_t>& buffers) {
    runner.set_inputs(with_signed(usual, buffers), std::nullopt);
    const auto alone = runner.probe(TrialRequest{.id = *reference});
    if (!alone || count_not_finite(*alone) > count_not_finite(*before)) return false;
    runner.set_inputs(runner.spec().inputs, reference);
    const auto again = runner.probe(TrialRequest{.id = *reference});
    return again && !again->mismatch;
  };
  std::vector<size_t> chosen = all;
  if (!suits_reference(all)) {
    chosen.clear();
    for (size_t i = 0; i < all.size() && all.size() > 1; ++i) {
      chosen.push_back(all[i]);
      if (!suits_reference(chosen)) chosen.pop_back();
    }
    runner.set_inputs(with_signed(usual, chosen), reference);
  }

  bool has_failure = false;
  for (size_t i = 0; i < rows.size() && !chosen.empty(); ++i) {
    Result& result = rows[i];
    runner.show_progress(i, rows.size(), result.id);
    const auto outcome = runner.attempt(result);
    if (outcome && !outcome->mismatch) continue;
    has_failure = true;
    set_failure(result, outcome ? Status::wrong_result : result.status,
                fmt::format("differs from {} on signed inputs: {}", against,
                            outcome ? *outcome->mismatch : result.reason.value_or("")));
  }
  runner.set_inputs(usual, reference);
  std::vector<std::string> labels;
  labels.reserve(chosen.size());
  for (const size_t buffer : chosen) labels.push_back(usual.buffers[buffer].contents.label);
  return has_failure ? std::optional(join_words(labels)) : std::nullopt;
}

}  // namespace cudaprobe
