// The three ways in which work on a stream is timed.
#pragma once

#include "cuda/handles.hpp"
#include "kernels/gate.hpp"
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

// What the GPU sees. The work is queued behind a gate kernel, so the host's submission delays stay out of it.
// Only calls that return without waiting may come between start() and stop(), and their kernels must have run before:
// loading one can wait for the gate.
class GpuStopwatch : public Stopwatch {
 public:
  // Well below the depth at which a stream's queue blocks the host.
  static constexpr int64_t most_runs = 32;

  explicit GpuStopwatch(cudaStream_t stream);

  void start() override;
  std::optional<double> stop() override;
  std::string name() const override { return gated() ? "gated-events" : "events"; }

 private:
  // Where launches block (CUDA_LAUNCH_BLOCKING, profilers) the gate can only expire, so it is given up.
  bool gated() const { return expiries_in_a_row_ < 2; }
  volatile kernels::GateFlags& flags() const { return *flags_.data<kernels::GateFlags>(); }

  cudaStream_t stream_;
  Event started_ = make_event();
  Event stopped_ = make_event();
  Buffer flags_ = Buffer::pinned(sizeof(kernels::GateFlags));
  int expiries_in_a_row_ = 0;
};

}  // namespace cudaprobe
