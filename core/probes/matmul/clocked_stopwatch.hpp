// The GPU's stopwatch, which also counts the SMs' cycles. Under a heavy load they run slower than NVML says, and a
// burst is over before NVML sees it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/gpu.hpp"

namespace cudaprobe {

class ClockedStopwatch : public Stopwatch {
 public:
  explicit ClockedStopwatch(Gpu& gpu);

  void start() override;
  std::optional<double> stop() override;
  std::string name() const override { return gpu_->gpu_stopwatch().name(); }

  // The median over that many of the latest readings. Nothing if they were too short to tell.
  std::optional<double> sm_clock_mhz(size_t readings) const;

 private:
  void stamp(bool after) const;

  Gpu* gpu_;
  int64_t sm_count_;
  Buffer stamps_;  // for each reading that is kept, those before it and those after
  Event started_ = make_event();
  Event stopped_ = make_event();
  std::vector<double> seconds_;
};

}  // namespace cudaprobe
