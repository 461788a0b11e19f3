// The library's entry, which the driver calls in each process that starts CUDA, and the calls that CUPTI shows it.
#include "launch_spec/injection.hpp"

#include <array>
#include <cstdlib>

#include "inject/capturer.hpp"
#include "inject/kernel_times.hpp"
#include "inject/quiet_thread.hpp"
#include "io/files.hpp"
#include "model/json_reader.hpp"

namespace cudaprobe {
namespace {

enum class CallRole { ignored, launch, wait, work, begin_graph, end_graph, load_module, make_texture };

// By name, since each call has versions and twins, and a newer CUPTI more of them.
CallRole role_of_call(std::string_view name, bool captures) {
  const auto starts = [&](std::initializer_list<std::string_view> starts_of_names) {
    return std::ranges::any_of(starts_of_names, [&](std::string_view start) { return name.starts_with(start); });
  };
  const std::string_view plain = name.substr(0, name.find('_'));
  if (plain == "cuLaunchKernel" || plain == "cuLaunchKernelEx" || plain == "cuLaunchCooperativeKernel") {
    return CallRole::launch;
  }
  if (starts({"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize"})) return CallRole::wait;
  if (starts({"cuStreamBeginCapture"})) return CallRole::begin_graph;
  if (starts({"cuStreamEndCapture"})) return CallRole::end_graph;
  if (!captures) return CallRole::ignored;
  if (starts({"cuModuleLoad"})) return CallRole::load_module;
  if (starts({"cuTexObjectCreate", "cuSurfObjectCreate"})) return CallRole::make_texture;
  const bool is_work = starts({"cuMemcpy", "cuMemset", "cuMemFree", "cuMemUnmap", "cuGraphLaunch", "cuStreamWrite"});
  return is_work ? CallRole::work : CallRole::ignored;
}

class Injection {
 public:
  Injection(const InjectionOrder& order, Journal& journal) : journal_(&journal), capturer_(order, journal) {}

  void subscribe() {
    CUpti_SubscriberHandle subscriber = nullptr;
    CHECKED_CUPTI(cuptiSubscribe, &subscriber, on_callback, this);
    for (CUpti_CallbackId call = 1; call < roles_.size(); ++call) {
      const char* name = nullptr;
      if (CUPTI(cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, call, &name) != CUPTI_SUCCESS || name == nullptr)
        continue;
      roles_.at(call) = role_of_call(name, capturer_.wants_any());
      if (roles_.at(call) != CallRole::ignored) {
        CHECKED_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
      }
    }
    if (capturer_.wants_any()) {
      CHECKED_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    }
  }

 private:
  // What the start of a call leaves for its end.
  enum Began : uint64_t { recorded_launch, real_launch };

  static void CUPTIAPI on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId call, const void* data) {
    auto& injection = *static_cast<Injection*>(self);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && is_own_work) return;
    const bool was_own_work = std::exchange(is_own_work, true);
    const int programs_errno = errno;
    // No exception may reach the driver.
    try {
      if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        const auto* const module = static_cast<const CUpti_ModuleResourceData*>(
            static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
        if (module->pCubin != nullptr) injection.capturer_.module_loaded({module->pCubin, module->cubinSize});
      } else if (const auto& api = *static_cast<const CUpti_CallbackData*>(data); api.callbackSite == CUPTI_API_ENTER) {
        injection.on_entry(call, api);
      } else {
        injection.on_exit(call, api, *static_cast<const CUresult*>(api.functionReturnValue));
      }
    } catch (const std::exception& failure) {
      injection.journal_->record_error({error_code::internal.name, failure.what()});
    }
    errno = programs_errno;
    is_own_work = was_own_work;
  }

  static bool is_being_recorded(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return DRIVER(cuStreamIsCapturing)(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  void on_entry(CUpti_CallbackId call, const CUpti_CallbackData& data) {
    const CallRole role = roles_.at(call);
    if (role == CallRole::work || role == CallRole::begin_graph) capturer_.begin_work();
    if (role == CallRole::begin_graph) ++graphs_being_recorded_;
    if (role == CallRole::load_module) LoadedCode::begin_loading();
    if (role != CallRole::launch) return;
    *data.correlationData = real_launch;
    if (graphs_being_recorded_ == 0 && !capturer_.wants_any()) return;
    const InterceptedLaunch launch = intercept_launch(call, data);
    if (graphs_being_recorded_ > 0 && is_being_recorded(launch.stream)) {
      *data.correlationData = recorded_launch;
    } else if (capturer_.wants_any()) {
      capturer_.begin_launch(launch, graphs_being_recorded_ == 0);
    }
  }

  void on_exit(CUpti_CallbackId call, const CUpti_CallbackData& data, CUresult result) {
    const CallRole role = roles_.at(call);
    const bool succeeded = result == CUDA_SUCCESS;
    if (role == CallRole::launch && *data.correlationData == real_launch) {
      if (succeeded) journal_->count_launch();
      if (capturer_.wants_any()) capturer_.end_launch(result);
    }
    if (role == CallRole::wait && graphs_being_recorded_ == 0) journal_->note_wait();
    const bool has_ended = role == CallRole::end_graph || (role == CallRole::begin_graph && !succeeded);
    if (has_ended && graphs_being_recorded_ > 0) --graphs_being_recorded_;
    if (role == CallRole::work || role == CallRole::begin_graph) capturer_.end_work();
    // Each of these has what it makes as its first parameter.
    if (role == CallRole::load_module && succeeded) {
      capturer_.code().end_loading(**static_cast<CUmodule* const*>(data.functionParams));
    }
    if (role == CallRole::make_texture && succeeded) {
      capturer_.texture_created(**static_cast<CUtexObject* const*>(data.functionParams));
    }
  }

  Journal* journal_;
  Capturer capturer_;
  std::array<CallRole, 2048> roles_{};
  std::atomic<int> graphs_being_recorded_ = 0;
};

// Neither is ever destroyed, since the program may call CUDA until its last moment.
Journal* process_journal = nullptr;
Injection* process_injection = nullptr;

void inject(const std::filesystem::path& folder) {
  process_journal = new Journal(folder);
  const auto order = from_json<InjectionOrder>(read_json(read_file(folder / injection_order_file, INT32_MAX)));
  open_cupti(order.cupti_folders);
  process_injection = new Injection(order, *process_journal);
  process_injection->subscribe();
  start_timing_kernels();
  process_journal->start_saving();
  static_cast<void>(std::atexit([] { process_journal->save_at_end(); }));
}

}  // namespace
}  // namespace cudaprobe

// It always reports success, so that the program runs whatever became of us.
extern "C" int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  using cudaprobe::process_journal;
  const char* const folder = std::getenv(cudaprobe::injection_folder_variable);
  if (folder == nullptr || process_journal != nullptr) return 1;
  try {
    cudaprobe::inject(folder);
  } catch (const cudaprobe::Error& error) {
    if (process_journal != nullptr) process_journal->record_error(error.info());
  } catch (const std::exception& error) {
    if (process_journal != nullptr) process_journal->record_error({"cupti_failed", error.what()});
  }
  return 1;
}
