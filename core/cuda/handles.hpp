// Move-only owners of CUDA objects and memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>

namespace cudaprobe {

template <auto destroy>
struct Destroyer {
  // Destruction fails only after a fault, which the call that met it has already reported.
  void operator()(auto* handle) const { static_cast<void>(destroy(handle)); }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

Stream make_stream();
Event make_event(unsigned flags = cudaEventDefault);

// Memory of one kind. Check that it fits first, with require_device_memory and require_host_memory.
class Buffer {
 public:
  Buffer() = default;

  static Buffer device(int64_t bytes);
  static Buffer pageable(int64_t bytes);
  static Buffer pinned(int64_t bytes, unsigned flags = cudaHostAllocDefault);
  // Ordinary memory, pinned afterwards.
  static Buffer registered(int64_t bytes);
  static Buffer managed(int64_t bytes);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }
  int64_t bytes() const { return bytes_; }
  // Pageable or pinned.
  bool on_host() const { return on_host_; }

 private:
  using Release = void (*)(void*);
  Buffer(void* memory, Release release, int64_t bytes, bool on_host)
      : memory_(memory, release), bytes_(bytes), on_host_(on_host) {}

  std::unique_ptr<void, Release> memory_{nullptr, nullptr};
  int64_t bytes_ = 0;
  bool on_host_ = false;
};

// An integrated GPU's memory is the host's, and CUDA counts the page cache there as used.
int64_t usable_device_bytes(int64_t reported_free, bool integrated, std::optional<int64_t> host_available);
// That, for the current GPU.
int64_t free_device_bytes();

// Each throws a Refusal that gives the needed and the free bytes. The need is a double so that it cannot overflow.
void require_device_memory(double bytes);
void require_host_memory(double bytes);

}  // namespace cudaprobe
