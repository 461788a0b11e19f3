// The time, and deadlines.
#pragma once

namespace cudaprobe {

// A steady clock, in seconds.
double seconds_now();

// Counts only the time in which this process runs, so that Ctrl-Z or a suspended job does not use it up.
class Deadline {
 public:
  // Whoever waits must look at the deadline at least this often.
  static constexpr double longest_wait_seconds = 0.05;

  explicit Deadline(double seconds) : seconds_left_(seconds) {}

  // Zero once it has passed.
  double seconds_left();

 private:
  double seconds_left_;
  double last_look_ = seconds_now();
};

}  // namespace cudaprobe
