#include "probes/links/endpoint.hpp"

#include <future>

#include "probes/links/params.hpp"

namespace cudaprobe {

std::unique_ptr<Endpoint> Endpoint::open(const DeviceInfo& device, int64_t buffer_bytes) {
  // Opening a GPU ties the thread to its NUMA node, so each gets a thread of its own.
  const auto open_here = [&] { return std::make_unique<Endpoint>(Gpu::open(device), buffer_bytes, host_copy_bytes); };
  return std::async(std::launch::async, open_here).get();
}

Endpoint::Endpoint(std::unique_ptr<Gpu> gpu, int64_t buffer_bytes, int64_t host_bytes) : gpu_(std::move(gpu)) {
  require_device_memory(2 * static_cast<double>(buffer_bytes));
  require_host_memory(static_cast<double>(host_bytes));
  outgoing_ = Buffer::device(buffer_bytes);
  incoming_ = Buffer::device(buffer_bytes);
  host_ = Buffer::pinned(host_bytes);
}

void Endpoint::enqueue(const kernels::Launch& launch) const {
  use([&](const Gpu& gpu) { gpu.enqueue(launch); });
}

// The addresses tell the driver whose memory each is. Between GPUs without peer access it stages the copy in the host.
void Endpoint::enqueue_copy(void* to, const void* from, int64_t bytes) const {
  use([&](const Gpu& gpu) { CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.stream())); });
}

void Endpoint::synchronize() const {
  use([](const Gpu& gpu) { gpu.synchronize(); });
}

void Endpoint::record(const Event& event) const {
  use([&](const Gpu& gpu) { CUDA_CHECK(cudaEventRecord(event.get(), gpu.stream())); });
}

void Endpoint::enqueue_signal() const { record(signal_); }

// An event is recorded and timed in its own context, but any stream may wait for it.
void Endpoint::enqueue_wait_for(const Endpoint& other) const {
  use([&](const Gpu& gpu) { CUDA_CHECK(cudaStreamWaitEvent(gpu.stream(), other.signal_.get())); });
}

void Endpoint::enqueue_start() const { record(started_); }

void Endpoint::enqueue_stop() const { record(stopped_); }

double Endpoint::elapsed_seconds() const {
  const ContextScope scope(context_);
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, started_.get(), stopped_.get()));
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace cudaprobe
