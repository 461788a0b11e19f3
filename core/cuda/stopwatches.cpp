#include "cuda/stopwatches.hpp"

#include <atomic>

#include "cuda/check.hpp"
#include "run/sampler.hpp"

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
  constexpr uint64_t gate_timeout_ns = 100'000'000;
  CUDA_CHECK(cudaStreamSynchronize(stream_));
  if (gated()) {
    flags().opened = 0;
    flags().expired = 0;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    enqueue(kernels::wait_at_gate(&flags(), gate_timeout_ns), stream_);
  }
  CUDA_CHECK(cudaEventRecord(started_.get(), stream_));
}

std::optional<double> GpuStopwatch::stop() {
  CUDA_CHECK(cudaEventRecord(stopped_.get(), stream_));
  flags().opened = 1;
  CUDA_CHECK(cudaEventSynchronize(stopped_.get()));
  if (gated()) {
    expiries_in_a_row_ = flags().expired != 0 ? expiries_in_a_row_ + 1 : 0;
    if (expiries_in_a_row_ > 0) return std::nullopt;
  }
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, started_.get(), stopped_.get()));
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace cudaprobe
