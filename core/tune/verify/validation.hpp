// Decides, before anything is timed, which launches deserve a time and which output counts as right.
//
// 1. Each launch runs once in a worker (KernelRunner). One that crashes, hangs or writes outside its buffers fails.
//    The others are the candidates.
// 2. A guessed grid must fit the work (GridCheck). A captured launch must instead give the program's own output
//    (CaptureCheck), which is then the reference.
// 3. A reduction must depend on every element that other launches read (impulse_test).
// 4. Without a capture, --expect or --against, the output of a majority becomes the reference (majority_vote).
//    Without a majority there is no winner, and disagreement.cpp looks for the cause.
// 5. With --against, the two versions must agree on signed inputs too (signed_inputs).
//
// The sampler then compares each timed launch with the reference. The worker's side of all this is in tune/replay.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tune/verify/grid_check.hpp"
#include "tune/verify/kernel_runner.hpp"

namespace cudaprobe {

enum class VerifyMode {
  usual,
  unchecked,     // outputs are not compared
  as_reference,  // another kernel will be compared with this one, so every warning rules out a winner
};

struct ValidationResult {
  std::vector<Finding> findings;  // an error among them says why there can be no winner
  bool has_reduction = false;

  bool allows_winner() const;
};

// Marks the cases that crash, hang, write astray, drop elements or do nothing, and leaves `runner` holding the rest to
// a reference if there is one. If it already has a reference, that is the right output.
ValidationResult validate_configurations(KernelRunner& runner, std::vector<Case>& cases, const GridInference& inference,
                                         VerifyMode mode);

// Fails the candidates whose output ignores an element that another's follows. `trusted` is a launch that is known to
// be right. Returns a warning if they all ignore the same elements, and none has a block that a tree of halvings suits.
std::optional<Finding> reject_dropped_elements(KernelRunner& runner, const std::vector<Candidate>& candidates,
                                               const std::optional<std::string>& trusted);

}  // namespace cudaprobe
