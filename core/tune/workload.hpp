#pragma once

#include "cuda/gpu_workload.hpp"
#include "launch/launch_spec.hpp"

namespace cudaprobe {

// A kernel under a sweep, which starts from the cache state that its plan names.
class SweepWorkload : public GpuWorkload {
 public:
  SweepWorkload(Gpu& gpu, const Result& planned)
      : GpuWorkload(gpu), flushes_(planned.method.cache == cache_state::flushed) {}

  void reset() override {
    if (flushes_) gpu().flush_l2();
  }
  Batching batching() const override { return flushes_ ? Batching{} : GpuWorkload::batching(); }

  bool flushes() const { return flushes_; }

  // The size of all the memory that the kernel was given, where its work is not stated.
  virtual std::optional<double> buffer_bytes() const { return std::nullopt; }
  // Where the `block` parameter may be a tile.
  virtual std::optional<double> threads_per_block() const { return std::nullopt; }
  // Null for a built-in kernel.
  virtual const LaunchConfiguration* configuration() const { return nullptr; }

 private:
  bool flushes_;
};

}  // namespace cudaprobe
