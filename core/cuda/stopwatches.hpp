// The three ways in which work on a stream is timed.
#pragma once

#include <optional>
#include <string>

#include "cuda/handles.hpp"
#include "kernels/spin.hpp"
#include "run/workload.hpp"

namespace cudaprobe {

// What the calling thread sees.
class HostStopwatch : public Stopwatch {
 public:
  enum class Until { complete, enqueued };
  explicit HostStopwatch(cudaStream_t stream, Until until = Until::complete) : stream_(stream), until_(until) {}

  void start() override;
  std::optional<double> stop() override;
  std::string name() const override { return until_ == Until::complete ? "host" : "host-enqueue"; }

 private:
  cudaStream_t stream_;
  Until until_;
  double start_seconds_ = 0;
};

// Whether timed work waits behind a spin kernel. Where launches block (CUDA_LAUNCH_BLOCKING, profilers) that can only
// expire. The first readings settle it for good, so that a worker's figures are all timed in one way.
class SpinChoice {
 public:
  bool spins() const { return has_worked_ || expiries_ < most_first_expiries; }

  void note(bool expired) {
    has_worked_ = has_worked_ || !expired;
    if (!has_worked_) ++expiries_;
  }

 private:
  static constexpr int most_first_expiries = 3;
  bool has_worked_ = false;
  int expiries_ = 0;
};

// What the GPU sees. The work is queued behind a spin kernel, so the host's submission delays stay out of it.
// Only calls that return without waiting may come between start() and stop(), and their kernels must have run before:
// loading one can wait for the spin kernel.
class GpuStopwatch : public Stopwatch {
 public:
  // Well below the depth at which a stream's queue blocks the host.
  static constexpr int64_t most_runs = 32;

  explicit GpuStopwatch(cudaStream_t stream);

  void start() override;
  std::optional<double> stop() override;
  std::string name() const override { return choice_.spins() ? "gated-events" : "events"; }

 private:
  volatile kernels::SpinFlags& flags() const { return *flags_.data<kernels::SpinFlags>(); }

  cudaStream_t stream_;
  Event started_ = make_event();
  Event stopped_ = make_event();
  Buffer flags_ = Buffer::pinned(sizeof(kernels::SpinFlags));
  SpinChoice choice_;
};

}  // namespace cudaprobe
