#include "cuda/context.hpp"

#include "cuda/check.hpp"
#include "cuda/driver.hpp"

namespace cudaprobe {
namespace {

// Looked up once, since some come between the calls that a host clock times.
struct ContextCalls {
  decltype(&cuCtxGetCurrent) get = CUDAPROBE_REQUIRE(driver_library(), cuCtxGetCurrent);
  decltype(&cuCtxSetCurrent) set = CUDAPROBE_REQUIRE(driver_library(), cuCtxSetCurrent);
  decltype(&cuCtxPushCurrent) push = CUDAPROBE_REQUIRE(driver_library(), cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop = CUDAPROBE_REQUIRE(driver_library(), cuCtxPopCurrent);
  decltype(&cuCtxEnablePeerAccess) enable_peer = CUDAPROBE_REQUIRE(driver_library(), cuCtxEnablePeerAccess);
  decltype(&cuCtxDisablePeerAccess) disable_peer = CUDAPROBE_REQUIRE(driver_library(), cuCtxDisablePeerAccess);
};

const ContextCalls& context_calls() {
  static const ContextCalls calls;
  return calls;
}

// The driver's error numbers are the runtime's.
cudaError_t as_runtime_error(CUresult result) { return static_cast<cudaError_t>(result); }

void pop_context() {
  CUcontext popped = nullptr;
  static_cast<void>(context_calls().pop(&popped));
}

}  // namespace

CUcontext current_context() {
  CUcontext context = nullptr;
  check_cuda(as_runtime_error(context_calls().get(&context)), "cuCtxGetCurrent");
  return context;
}

ContextScope::ContextScope(CUcontext context) {
  check_cuda(as_runtime_error(context_calls().push(context)), "cuCtxPushCurrent");
}

ContextScope::~ContextScope() { pop_context(); }

void enter_for_cleanup(CUcontext context) noexcept { static_cast<void>(context_calls().set(context)); }

PeerAccess::PeerAccess(CUcontext user, CUcontext owner) : user_(user), owner_(owner) {
  const ContextScope scope(user);
  const CUresult result = context_calls().enable_peer(owner, 0);
  if (result == CUDA_SUCCESS) return;
  const CudaError error(as_runtime_error(result), "cuCtxEnablePeerAccess");
  if (error.status() == Status::crashed) throw CudaError(error);
  throw Refusal(Status::failed, error.what());
}

// These fail only after a fault, which the call that met it has reported.
PeerAccess::~PeerAccess() {
  if (context_calls().push(user_) != CUDA_SUCCESS) return;
  static_cast<void>(context_calls().disable_peer(owner_));
  pop_context();
}

}  // namespace cudaprobe
