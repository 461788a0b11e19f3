#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "cuda/inventory.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {

// Runs workloads in this process, on the first GPU.
class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    const ErrorInfo absence = error_from([this] { gpu_ = Gpu::open(take_inventory().devices.front()); });
    if (gpu_ != nullptr) return;
    SKIP_UNLESS_GPU_IS_REQUIRED(absence.message);
  }

  Gpu& gpu() const { return *gpu_; }
  const DeviceInfo& device() const { return gpu_->device(); }

 private:
  std::unique_ptr<Gpu> gpu_;
};

// Runs the real binary. This process keeps clear of CUDA, as a user's shell does.
class WithGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    static const Report listing = run_cudaprobe({"devices", "--json"}).report();
    if (!listing.error) {
      device_ = listing.devices.front();
      return;
    }
    SKIP_UNLESS_GPU_IS_REQUIRED(listing.error->message);
  }

  const DeviceInfo& device() const { return device_; }

 private:
  DeviceInfo device_;
};

inline void expect_verified(const Result& result) {
  EXPECT_EQ(name_of(result.status), "ok") << result.id << ": " << result.reason.value_or("");
  EXPECT_EQ(result.verified, true) << result.id;
  EXPECT_GT(result.value, 0) << result.id;
  EXPECT_GE(result.seconds.size(), 3U) << result.id;
  EXPECT_TRUE(result.method.clock && result.method.stop && result.method.batch) << result.id;
}

inline void expect_all_verified(const std::vector<Result>& results, size_t count) {
  EXPECT_EQ(results.size(), count);
  for (const Result& result : results) expect_verified(result);
}

// Runs with --json, and expects exit 0.
inline Report succeed(Words arguments, const Variables& variables = {}) {
  arguments.emplace_back("--json");
  const Finished run = run_cudaprobe(arguments, variables);
  EXPECT_EQ(run.status, 0) << run.err;
  return run.report();
}

}  // namespace cudaprobe::test
