#include "inject/interception.hpp"

#include <utility>

namespace cudaprobe {
namespace {

Interceptor* process_interceptor = nullptr;

// CUPTI_CB_DOMAIN_STATE and CUPTI_CBID_STATE_FATAL_ERROR, which older headers lack. Its data starts with the error.
constexpr auto state_domain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId fatal_error_callback = 1;

void CUPTIAPI on_callback(void* trace, CUpti_CallbackDomain domain, CUpti_CallbackId call, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && is_own_work) {
    own_correlation = static_cast<const CUpti_CallbackData*>(data)->correlationId;
    return;
  }
  const bool was_own_work = std::exchange(is_own_work, true);
  const int programs_errno = errno;
  // No exception may reach the driver.
  try {
    if (domain == state_domain) {
      check_cupti(*static_cast<const CUptiResult*>(data), "recording");
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      const auto* const module = static_cast<const CUpti_ModuleResourceData*>(
          static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
      if (module->pCubin != nullptr) process_interceptor->module_loaded({module->pCubin, module->cubinSize});
    } else if (const auto& api = *static_cast<const CUpti_CallbackData*>(data); api.callbackSite == CUPTI_API_ENTER) {
      process_interceptor->on_entry(call, api);
    } else {
      process_interceptor->on_exit(call, api, *static_cast<const CUresult*>(api.functionReturnValue));
    }
  } catch (const std::exception& failure) {
    static_cast<TraceWriter*>(trace)->note({.error = ErrorInfo{error_code::internal.name, failure.what()}});
  }
  errno = programs_errno;
  is_own_work = was_own_work;
}

void enable_callbacks(CUpti_SubscriberHandle subscriber, Interceptor& interceptor) {
  bool has_enabled_one = false;
  for (CUpti_CallbackId call = 1; call < most_driver_calls; ++call) {
    const char* name = nullptr;
    if (CUPTI(cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, call, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    if (!interceptor.wants(call, name)) continue;
    const CUptiResult result = CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
    // A CUPTI that is newer than the driver also names calls that the driver lacks. They come last.
    if (result == CUPTI_ERROR_INVALID_PARAMETER && has_enabled_one) continue;
    check_cupti(result, "cuptiEnableCallback");
    has_enabled_one = true;
  }
  // An older CUPTI refuses this, and has no such error to report.
  static_cast<void>(CUPTI(cuptiEnableCallback)(1, subscriber, state_domain, fatal_error_callback));
  if (interceptor.wants_modules()) {
    CHECKED_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  }
}

}  // namespace

void intercept_calls(Interceptor& interceptor, TraceWriter& trace) {
  process_interceptor = &interceptor;
  CUpti_SubscriberHandle subscriber = nullptr;
  CHECKED_CUPTI(cuptiSubscribe, &subscriber, on_callback, &trace);
  try {
    enable_callbacks(subscriber, interceptor);
  } catch (const CuptiError&) {
    // The rest of the recording will not be set up, and a callback would crash the program without it.
    static_cast<void>(CUPTI(cuptiUnsubscribe)(subscriber));
    throw;
  }
}

}  // namespace cudaprobe
