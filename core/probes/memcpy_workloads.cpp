#include <unistd.h>

#include "kernels/data.hpp"
#include "probes/memcpy.hpp"
#include "probes/transfer_pattern.hpp"

namespace cudaprobe {
namespace {

constexpr uint64_t transfer_seed = 7;

// cudaMemcpyAsync between two buffers.
class ExplicitCopy : public GpuWorkload {
 public:
  ExplicitCopy(Gpu& gpu, Buffer from, Buffer to, bool pageable)
      : GpuWorkload(gpu), from_(std::move(from)), to_(std::move(to)), pageable_(pageable) {
    if (from_.on_host()) {
      fill_pattern_on_host(from_.data(), from_.bytes(), transfer_seed);
    } else {
      gpu.enqueue(kernels::fill_pattern(from_.data(), from_.bytes(), transfer_seed));
    }
  }

  void run() override {
    const cudaMemcpyKind kind = from_.on_host() ? cudaMemcpyHostToDevice
                                : to_.on_host() ? cudaMemcpyDeviceToHost
                                                : cudaMemcpyDeviceToDevice;
    CUDA_CHECK(cudaMemcpyAsync(to_.data(), from_.data(), from_.bytes(), kind, gpu().stream()));
  }

  Check verify() override {
    gpu().synchronize();
    return to_.on_host() ? check_pattern_on_host(to_.data(), to_.bytes(), transfer_seed)
                         : check_pattern_on_gpu(gpu(), to_.data(), to_.bytes(), transfer_seed);
  }

  OutputBytes output() const override { return OutputBytes::of(to_); }
  // The host does part of a pageable copy itself, and the call may block, so only its clock sees the whole.
  Stopwatch& stopwatch() override { return pageable_ ? gpu().host_stopwatch() : GpuWorkload::stopwatch(); }
  Stopwatch* latency_stopwatch() override { return &gpu().host_stopwatch(); }
  void describe(Result& result) const override {
    if (from_.on_host() || to_.on_host()) result.method.host_buffers = gpu().host_placement();
  }

 private:
  Buffer from_;
  Buffer to_;
  bool pageable_;
};

// Managed pages moving to the other side, by prefetch or as they are touched.
class Migration : public GpuWorkload {
 public:
  Migration(Gpu& gpu, int64_t bytes, bool to_device, bool by_faults)
      : GpuWorkload(gpu), pages_(Buffer::managed(bytes)), to_device_(to_device), by_faults_(by_faults) {
    if (to_device && by_faults) kernel_copy_ = Buffer::device(bytes);
  }

  // The pages are both source and result, so there is nothing to spoil but the kernel's copy. They are written
  // afresh, since pages that were never written would move for free.
  void poison() override {
    if (kernel_copy_.bytes() > 0) GpuWorkload::poison();
    prefetch(/*to_device=*/true);
    gpu().enqueue(kernels::fill_pattern(pages_.data(), pages_.bytes(), transfer_seed));
  }

  // Without this, every run but the first would find the pages already there.
  void reset() override {
    prefetch(!to_device_);
    gpu().synchronize();
  }

  void run() override {
    if (!by_faults_) {
      prefetch(to_device_);
    } else if (to_device_) {
      gpu().enqueue(kernels::copy_bytes(kernel_copy_.data(), pages_.data(), pages_.bytes()));
    } else {
      touch_on_host();
    }
  }

  Check verify() override {
    gpu().synchronize();
    const OutputBytes result = output();
    return to_device_ ? check_pattern_on_gpu(gpu(), result.data, result.bytes, transfer_seed)
                      : check_pattern_on_host(result.data, result.bytes, transfer_seed);
  }

  OutputBytes output() const override { return OutputBytes::of(kernel_copy_.bytes() > 0 ? kernel_copy_ : pages_); }
  Stopwatch& stopwatch() override { return gpu().host_stopwatch(); }
  Stopwatch* latency_stopwatch() override { return &gpu().host_stopwatch(); }
  Batching batching() const override { return {.most_runs = 1}; }

 private:
  void prefetch(bool to_device) const {
    const int device = static_cast<int>(gpu().device().index);
#if CUDART_VERSION >= 13000
    const cudaMemLocation place{to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost,
                                to_device ? device : 0};
    CUDA_CHECK(cudaMemPrefetchAsync(pages_.data(), pages_.bytes(), place, 0, gpu().stream()));
#else
    CUDA_CHECK(
        cudaMemPrefetchAsync(pages_.data(), pages_.bytes(), to_device ? device : cudaCpuDeviceId, gpu().stream()));
#endif
  }

  // One read faults a whole page in. Reading the rest would time the host's memory as well.
  void touch_on_host() const {
    const int64_t page_bytes = ::sysconf(_SC_PAGESIZE);
    const volatile uint8_t* const bytes = pages_.data<uint8_t>();
    for (int64_t offset = 0; offset < pages_.bytes(); offset += page_bytes) static_cast<void>(uint8_t{bytes[offset]});
  }

  Buffer pages_;
  Buffer kernel_copy_;
  bool to_device_;
  bool by_faults_;
};

}  // namespace

std::unique_ptr<GpuWorkload> make_memcpy_workload(Gpu& gpu, const Result& planned) {
  const int64_t bytes = find_param<int64_t>(planned.params, "bytes").value();
  const std::string memory = find_param<std::string>(planned.params, "memory").value();
  const bool to_device = planned.name == "h2d";
  const bool two_on_device = memory == "device" || (memory == "managed" && to_device);
  gpu.drop_shared();
  require_device_memory(static_cast<double>(bytes) * (two_on_device ? 2 : 1));
  if (memory == "device")
    return std::make_unique<ExplicitCopy>(gpu, Buffer::device(bytes), Buffer::device(bytes), false);

  require_host_memory(static_cast<double>(bytes));
  if (memory.starts_with("managed")) return std::make_unique<Migration>(gpu, bytes, to_device, memory == "managed");
  const bool pageable = memory == "pageable";
  Buffer from = pageable ? Buffer::pageable(bytes) : Buffer::pinned(bytes);
  Buffer to = Buffer::device(bytes);
  if (!to_device) std::swap(from, to);
  return std::make_unique<ExplicitCopy>(gpu, std::move(from), std::move(to), pageable);
}

}  // namespace cudaprobe
