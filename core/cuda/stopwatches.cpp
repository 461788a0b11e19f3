#include "cuda/stopwatches.hpp"

#include <atomic>

#include "cuda/check.hpp"
#include "run/clock.hpp"

namespace cudaprobe {

void HostStopwatch::start() {
  CUDA_CHECK(cudaStreamSynchronize(stream_));
  start_seconds_ = seconds_now();
}

std::optional<double> HostStopwatch::stop() {
  const double enqueued_seconds = seconds_now();
  CUDA_CHECK(cudaStreamSynchronize(stream_));
  return (until_ == Until::enqueued ? enqueued_seconds : seconds_now()) - start_seconds_;
}

GpuStopwatch::GpuStopwatch(cudaStream_t stream) : stream_(stream) {}

void GpuStopwatch::start() {
  constexpr uint64_t spin_timeout_ns = 100'000'000;
  CUDA_CHECK(cudaStreamSynchronize(stream_));
  if (choice_.spins()) {
    flags().released = 0;
    flags().expired = 0;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    enqueue(kernels::spin_until_released(&flags(), spin_timeout_ns), stream_);
  }
  CUDA_CHECK(cudaEventRecord(started_.get(), stream_));
}

std::optional<double> GpuStopwatch::stop() {
  CUDA_CHECK(cudaEventRecord(stopped_.get(), stream_));
  flags().released = 1;
  CUDA_CHECK(cudaEventSynchronize(stopped_.get()));
  if (choice_.spins()) {
    const bool expired = flags().expired != 0;
    choice_.note(expired);
    if (expired) return std::nullopt;
  }
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, started_.get(), stopped_.get()));
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace cudaprobe
