// Finds out whether a grid fits the work, by seeing what a larger and a smaller one write.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/sweep/spec/doubts.hpp"
#include "probes/sweep/spec/trials.hpp"

namespace cudaprobe {

class Coverage {
 public:
  Coverage(Trials& trials, const LaunchDoubts& doubts, const std::vector<Voter>& voters)
      : trials_(&trials), doubts_(&doubts), voters_(&voters) {}

  // The likeliest to be right: of those that most agree with, the one with the most usual block.
  const Voter& typical() const { return *likeliest_first().front(); }

  // Each comes with a --grid that was seen to do better, if one was. A shortfall is an error if the grid was
  // guessed, or leaves undone some work that an argument asks for. A grid that the user gave may use part of a buffer.
  std::optional<Finding> find_shortfall(const Voter& voter);
  std::optional<Finding> find_surplus();

  // Whether a second run gives the same output.
  bool repeats(const Voter& voter);
  // The buffers whose surroundings show in the output.
  std::vector<std::string> buffers_read_beyond(const Voter& voter);

 private:
  std::vector<const Voter*> likeliest_first() const;
  double oddness(const Voter& voter) const;
  std::vector<std::string> all_buffers() const;
  bool fills_an_output(const TrialOutcome& outcome) const;
  bool larger_grid_does_more(const std::string& id, const Shape& grid, const TrialOutcome& outcome);
  // The grid divided along one axis, if that gives the same outcome.
  std::optional<Shape> shrink(const std::string& id, Shape grid, size_t axis, int64_t divisor,
                              const TrialOutcome& outcome);
  bool is_surplus(const Voter& voter, size_t axis);
  const Voter* unlike(const Voter& voter) const;
  const GridRule* find_better_grid(const Voter& voter, bool larger);

  Trials* trials_;
  const LaunchDoubts* doubts_;
  const std::vector<Voter>* voters_;
};

// "3.1% of out", "1 of the 4096 elements of total"
std::string describe_written(const OutputFingerprint& output);

}  // namespace cudaprobe
