#pragma once

#include "cuda/gpu_workload.hpp"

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

 private:
  bool flushes_;
};

}  // namespace cudaprobe
