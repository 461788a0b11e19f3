#include "run/clock.hpp"

#include <chrono>
#include <utility>

namespace cudaprobe {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double Deadline::seconds_left() {
  // A longer gap between two looks means that the process was stopped.
  constexpr double longest_gap_seconds = 4 * longest_wait_seconds;
  const double now = seconds_now();
  seconds_left_ -= std::min(now - std::exchange(last_look_, now), longest_gap_seconds);
  return std::max(0.0, seconds_left_);
}

}  // namespace cudaprobe
