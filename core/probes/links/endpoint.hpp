// One end of a link: a context, with the buffers and events that all its transfers use.
#pragma once

#include <memory>

#include "cuda/context.hpp"
#include "cuda/gpu.hpp"

namespace cudaprobe {

class Endpoint {
 public:
  // In the GPU's primary context, with its host buffer on its own NUMA node.
  static std::unique_ptr<Endpoint> open(const DeviceInfo& device, int64_t buffer_bytes);

  // In the current context, which must be the Gpu's.
  Endpoint(std::unique_ptr<Gpu> gpu, int64_t buffer_bytes, int64_t host_bytes);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint() { enter_for_cleanup(context_); }

  // The only way to the Gpu, so that its stream is never used from another context.
  template <class Use>
  decltype(auto) use(const Use& work) const {
    const ContextScope scope(context_);
    return work(*gpu_);
  }
  CUcontext context() const { return context_; }

  void enqueue(const kernels::Launch& launch) const;
  void enqueue_copy(void* to, const void* from, int64_t bytes) const;
  void synchronize() const;

  // Lets the other's stream go on once this one has come this far.
  void enqueue_signal() const;
  void enqueue_wait_for(const Endpoint& other) const;

  void enqueue_start() const;
  void enqueue_stop() const;
  // Between those two, once the stream has passed both.
  double elapsed_seconds() const;

  const Buffer& outgoing() const { return outgoing_; }
  const Buffer& incoming() const { return incoming_; }
  const Buffer& host() const { return host_; }

 private:
  void record(const Event& event) const;

  CUcontext context_ = current_context();
  std::unique_ptr<Gpu> gpu_;
  Buffer outgoing_;
  Buffer incoming_;
  Buffer host_;
  Event signal_ = make_event(cudaEventDisableTiming);
  Event started_ = make_event();
  Event stopped_ = make_event();
};

}  // namespace cudaprobe
