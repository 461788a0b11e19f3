// For a worker that holds several GPUs. The runtime's calls act on the calling thread's current context.
#pragma once

#include <cuda.h>

namespace cudaprobe {

CUcontext current_context();

// Makes a context current, and the earlier one again when it ends.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();
};

// For a destructor that is about to free what the context owns. It stays current.
void enter_for_cleanup(CUcontext context) noexcept;

// Lets the kernels and copy engines of `user` reach the memory of `owner`, in that direction only, until it ends.
class PeerAccess {
 public:
  // Throws a Refusal when the driver declines.
  PeerAccess(CUcontext user, CUcontext owner);
  PeerAccess(const PeerAccess&) = delete;
  PeerAccess& operator=(const PeerAccess&) = delete;
  ~PeerAccess();

 private:
  CUcontext user_;
  CUcontext owner_;
};

}  // namespace cudaprobe
