#include "cuda/check.hpp"

#include <fmt/format.h>

namespace cudaprobe {
namespace {

bool spoils_context(cudaError_t code) {
  const int number = code;
  constexpr int contained_error = 226;  // cudaErrorContained, which older toolkits do not name
  if (number == cudaErrorNvlinkUncorrectable || number == contained_error) return true;
  return number == cudaErrorECCUncorrectable || number == cudaErrorIllegalAddress || number == cudaErrorLaunchTimeout ||
         number == cudaErrorAssert || (number >= cudaErrorHardwareStackError && number <= cudaErrorLaunchFailure);
}

std::string describe_cuda_error(cudaError_t code, std::string_view call) {
  const std::string cause = fmt::format("{} (CUDA error {})", cudaGetErrorString(code), static_cast<int>(code));
  // A kernel's fault surfaces in whichever call comes next, so naming that call would mislead.
  return spoils_context(code) ? cause : fmt::format("{}: {}", call.substr(0, call.find('(')), cause);
}

}  // namespace

CudaError::CudaError(cudaError_t code, std::string_view call)
    : CaseFailure(spoils_context(code) ? Status::crashed : Status::failed, describe_cuda_error(code, call)),
      code_(code) {}

}  // namespace cudaprobe
