// What a sweep of a captured launch does before anything is timed. Its reference is the program's own output.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/verify/kernel_runner.hpp"

namespace cudaprobe {

struct OriginalLaunch {
  std::string id;
  std::vector<std::string> replay_hazards;  // what it may need, and was not captured
  // The user chose the launches, so each is tried and each failure shown.
  bool tries_all = false;
  bool is_only_launch = false;
  bool has_other_shapes = false;
  bool is_triton = false;
  int64_t static_shared_bytes = 0;
  Dim3 cluster{1, 1, 1};
  std::map<std::string, std::string> worker_variables;
};

class CaptureCheck {
 public:
  CaptureCheck(KernelRunner& runner, const OriginalLaunch& original) : runner_(&runner), original_(&original) {}

  // Runs the program's launch, and leaves `runner` holding the others to its output. Gives the reason, if that output
  // is no ground for a winner.
  std::optional<Finding> reproduce(Result& original);

  // Tries the cases from the program's block outwards, and drops those that lie beyond one that failed.
  void try_outwards(std::vector<Case>& cases);

  // A block that the kernel is not meant for is no failure. It becomes a skipped row.
  void skip_unsuitable_blocks(std::vector<Case>& cases) const;

  // The axes along which one more block changes nothing. They matter only to launches of other shapes.
  std::vector<int64_t> find_bounded_axes() const;

  Finding not_reproduced(const Result& original) const;
  // What was compared, or that no other launch is right.
  Finding summarise(const std::vector<const Result*>& results) const;

 private:
  void expose_silent_writes();
  void look_for_partial_sums(const TrialOutcome& outcome);
  std::string next_step() const;

  KernelRunner* runner_;
  const OriginalLaunch* original_;
  TrialOutcome own_outcome_;
  std::optional<std::string> summed_output_;  // whose elements differ at another block, and their sum does not
  std::optional<std::string> first_failure_;
  double most_seconds_ = 0;
  std::optional<std::string> obstacle_;
};

// Whether a launch with this block need not be tried, now that one of its kind has failed with `failed`.
bool lies_beyond(const Dim3& block, const Dim3& failed, const Dim3& original);

}  // namespace cudaprobe
