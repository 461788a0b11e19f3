// A context on one GPU, with the stream, clocks and scratch memory that its workloads share.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cuda/check.hpp"
#include "cuda/handles.hpp"
#include "cuda/monitor.hpp"
#include "cuda/stopwatches.hpp"
#include "model/device.hpp"

namespace cudaprobe {

class Gpu {
 public:
  // Throws the diagnosis when the GPU cannot run our kernels.
  static std::unique_ptr<Gpu> open(const DeviceInfo& device);
  // For a caller that times the making of the context.
  static std::unique_ptr<Gpu> open(const DeviceInfo& device, const std::function<void()>& create_context);
  // In the current context.
  Gpu(DeviceInfo device, Monitor monitor, std::string host_placement);

  const DeviceInfo& device() const { return device_; }
  cudaStream_t stream() const { return stream_.get(); }
  HostStopwatch& host_stopwatch() { return host_stopwatch_; }
  GpuStopwatch& gpu_stopwatch() { return gpu_stopwatch_; }
  Monitor& monitor() { return monitor_; }
  // For Method::host_buffers.
  const std::string& host_placement() const { return host_placement_; }

  void enqueue(const kernels::Launch& launch) const { cudaprobe::enqueue(launch, stream()); }
  void synchronize() const { CUDA_CHECK(cudaStreamSynchronize(stream())); }
  // Between any two kinds of memory. Returns when it is complete.
  void copy(void* to, const void* from, size_t bytes) const;

  // Runs a checking kernel. `items` names what it counts, for the reason: "elements".
  using CheckKernel = std::function<kernels::Launch(kernels::Mismatches*)>;
  Check check(std::string_view items, const CheckKernel& kernel) const;

  // Pushes everything else out of L2, and leaves no dirty lines in it.
  void flush_l2();

  // Data that a run of cases has in common, made on first use. Only the latest is kept, so `key` must tell apart
  // whatever differs, the type included.
  template <class Data, class Make>
  std::shared_ptr<Data> shared(const std::string& key, const Make& make) {
    if (shared_ == nullptr || key != shared_key_) {
      drop_shared();
      shared_ = std::make_shared<Data>(make());
      shared_key_ = key;
    }
    return std::static_pointer_cast<Data>(shared_);
  }
  // The data that is kept under this key, or null.
  template <class Data>
  Data* find_shared(const std::string& key) const {
    return key == shared_key_ ? static_cast<Data*>(shared_.get()) : nullptr;
  }
  void drop_shared() { shared_.reset(); }

 private:
  DeviceInfo device_;
  Monitor monitor_;
  std::string host_placement_;
  Stream stream_ = make_stream();
  HostStopwatch host_stopwatch_{stream()};
  GpuStopwatch gpu_stopwatch_{stream()};
  Buffer mismatches_ = Buffer::device(sizeof(kernels::Mismatches));
  Buffer l2_filler_;
  std::string shared_key_;
  std::shared_ptr<void> shared_;
};

// Passes when nothing was found.
Check check_from(const kernels::Mismatches& found, std::string_view items);

}  // namespace cudaprobe
