// How far each kind of result moves between healthy runs.
#pragma once

#include "model/result.hpp"

namespace cudaprobe {

// The tolerances are shares of the reference value. docs/ci.md has the measurements behind them.
struct MetricKind {
  const char* name;
  double same_gpu;
  double other_gpu;
  // How many times the spread of its samples a result may drift between runs, beyond the usual noise.
  double drift_per_spread = 0;
};

// The kinds that several probes have.
inline constexpr MetricKind kernel_kind{"kernel", 0.05, 0.05};
inline constexpr MetricKind single_call_kind{"single-call", 1.50, 2.00};
inline constexpr MetricKind other_kind{"other", 0.15, 0.50};

// Whatever the host has a hand in differs far more than this from one machine to the next.
inline bool depends_on_host(const MetricKind& kind) { return kind.other_gpu > 0.15; }

// How much worse `value` is than `reference`, as a share of it. Negative when it is better.
double worsening(double reference, double value, Better better);

// Whether a share is past its bound by more than rounding, so that a change of exactly 5% is within 5%.
bool is_beyond(double share, double bound);

}  // namespace cudaprobe
