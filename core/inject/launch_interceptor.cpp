#include "inject/interception.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "inject/capturer.hpp"
#include "inject/checker.hpp"
#include "inject/launchers.hpp"
#include "inject/program_graphs.hpp"
#include "inject/snapshot.hpp"

namespace cudaprobe {
namespace {

enum class CallRole {
  ignored,
  launch,
  work,
  launch_graph,
  begin_graph,
  end_graph,
  load_module,
  make_texture,
  allocate,
  map_memory,
  share_memory,
  end_context
};

CallRole role_of_call(std::string_view name, bool captures, bool checks) {
  const auto starts = [&](std::initializer_list<std::string_view> starts_of_names) {
    return std::ranges::any_of(starts_of_names, [&](std::string_view start) { return name.starts_with(start); });
  };
  const std::string_view plain = name.substr(0, name.find('_'));
  if (plain == "cuLaunchKernel" || plain == "cuLaunchKernelEx" || plain == "cuLaunchCooperativeKernel") {
    return CallRole::launch;
  }
  if (starts({"cuStreamBeginCapture", "cuStreamBeginRecapture"})) return CallRole::begin_graph;
  if (starts({"cuStreamEndCapture"})) return CallRole::end_graph;
  if (!captures && !checks) return CallRole::ignored;
  if (starts({"cuModuleLoad"})) return CallRole::load_module;
  if (plain == "cuGraphLaunch") return CallRole::launch_graph;
  if (starts({"cuMemcpy", "cuMemset", "cuMemFree", "cuMemUnmap", "cuStreamWrite", "cuStreamBatchMemOp",
              "cuMemSetAccess"})) {
    return CallRole::work;
  }
  if (starts({"cuCtxDestroy", "cuGreenCtxDestroy", "cuDevicePrimaryCtxReset"})) return CallRole::end_context;
  if (captures) return starts({"cuTexObjectCreate", "cuSurfObjectCreate"}) ? CallRole::make_texture : CallRole::ignored;
  if (starts(
          {"cuMemAlloc_v", "cuMemAllocPitch_v", "cuMemAllocManaged", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"})) {
    return CallRole::allocate;
  }
  if (plain == "cuMemMap") return CallRole::map_memory;
  if (starts({"cuCtxEnablePeerAccess", "cuIpcGetMemHandle", "cuIpcOpenMemHandle", "cuMemExportTo", "cuMemImportFrom",
              "cuMemPoolExport", "cuMemPoolImport"})) {
    return CallRole::share_memory;
  }
  return CallRole::ignored;
}

bool passes_gate(CallRole role) {
  return role == CallRole::work || role == CallRole::launch_graph || role == CallRole::begin_graph ||
         role == CallRole::allocate || role == CallRole::end_context;
}

// The linker keeps the device runtime's launch function only for code that calls it.
bool launches_kernels(std::string_view cubin) {
  return std::ranges::any_of(std::array{"cudaCDP2LaunchDevice", "cudaLaunchDevice"}, [&](std::string_view function) {
    return ::memmem(cubin.data(), cubin.size(), function.data(), function.size()) != nullptr;
  });
}

class LaunchInterceptor : public Interceptor {
 public:
  LaunchInterceptor(const InjectionConfig& config, TraceWriter& trace)
      : trace_(&trace),
        saver_(config.most_bytes, trace),
        capturer_(config, trace, gate_, std::bind_front(&LaunchSaver::begin, &saver_)),
        checker_(config, trace, gate_, saver_.code()),
        graphs_({saver_.code(), std::bind_front(&LaunchInterceptor::may_want, this)}, trace),
        launchers_(trace) {}

  bool wants(CUpti_CallbackId call, std::string_view name) override {
    roles_.at(call) = role_of_call(name, capturer_.wants_any(), checker_.wants_any());
    if (capturer_.wants_any() || checker_.wants_any()) graph_calls_.at(call) = graph_call_named(name);
    return roles_.at(call) != CallRole::ignored || graph_calls_.at(call) != GraphCall::none;
  }

  bool wants_modules() const override { return true; }
  void module_loaded(std::string_view cubin) override {
    if (launches_kernels(cubin)) TraceWriter::add(trace_->header().kernels_launch_kernels, 1);
    if (!capturer_.may_want_code(cubin) && !checker_.may_want_code(cubin)) return;
    saver_.code().keep_if(cubin, [this](const CubinKernel& kernel) { return may_want(kernel.symbol); });
  }

  void on_entry(CUpti_CallbackId call, const CUpti_CallbackData& data) override {
    const CallRole role = roles_.at(call);
    graphs_.before_call(graph_calls_.at(call), data.functionParams);
    const bool gives_work = role == CallRole::launch || role == CallRole::launch_graph || role == CallRole::work;
    if (gives_work && checker_.wants_any()) checker_.context_is_used();
    if (role == CallRole::launch_graph) begin_graph_launch(call, data);
    if (passes_gate(role)) gate_.begin_work();
    if (role == CallRole::begin_graph) gate_.graph_begins();
    if (role == CallRole::load_module) LoadedCode::begin_loading();
    if (role == CallRole::share_memory) checker_.memory_is_shared();
    if (role == CallRole::end_context) checker_.context_ends();
    if (role == CallRole::end_context) graphs_.context_ends();
    if (role == CallRole::launch) *data.correlationData = real_launch;
    if (role != CallRole::launch) return;
    if (data.symbolName != nullptr) launchers_.note_if_new(data.symbolName);
    if (!gate_.is_recording_graph() && !capturer_.wants_any() && !checker_.wants_any()) return;
    const InterceptedLaunch launch = intercept_launch(call, data);
    if (gate_.is_recording_graph() && is_being_recorded(launch.stream)) {
      *data.correlationData = recorded_launch;
    } else {
      begin_launch(launch);
    }
  }

  void on_exit(CUpti_CallbackId call, const CUpti_CallbackData& data, CUresult result) override {
    const CallRole role = roles_.at(call);
    const bool succeeded = result == CUDA_SUCCESS;
    if (role == CallRole::launch && *data.correlationData == real_launch) {
      if (succeeded) TraceWriter::add(trace_->header().launches, 1);
      end_launch(result);
    }
    if (role == CallRole::launch_graph) graphs_.after_launch(graph_launch_of(data).hGraph);
    graphs_.after_call(graph_calls_.at(call), data.functionParams, succeeded);
    if (role == CallRole::end_graph || (role == CallRole::begin_graph && !succeeded)) gate_.graph_ends();
    if (succeeded) note_what_was_made(role, data.functionParams);
    if (passes_gate(role)) gate_.end_work();
  }

 private:
  // What the start of a call leaves for its end.
  enum Began : uint64_t { recorded_launch, real_launch };

  bool may_want(const std::string& symbol) const { return capturer_.may_want(symbol) || checker_.may_want(symbol); }

  void begin_launch(const InterceptedLaunch& launch) {
    if (capturer_.wants_any()) capturer_.begin_launch(launch);
    if (checker_.wants_any()) checker_.begin_launch(launch);
  }

  void end_launch(CUresult result) {
    if (capturer_.wants_any()) capturer_.end_launch(result);
    if (checker_.wants_any()) checker_.end_launch(result);
  }

  static const cuGraphLaunch_params& graph_launch_of(const CUpti_CallbackData& data) {
    return *static_cast<const cuGraphLaunch_params*>(data.functionParams);
  }

  void begin_graph_launch(CUpti_CallbackId call, const CUpti_CallbackData& data) {
    auto [executable, stream] = graph_launch_of(data);
    if (call == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz && stream == nullptr) stream = CU_STREAM_PER_THREAD;
    if (gate_.is_recording_graph() && is_being_recorded(stream)) return;
    graphs_.before_launch(executable, stream,
                          {std::bind_front(&LaunchInterceptor::begin_launch, this),
                           std::bind_front(&LaunchInterceptor::end_launch, this)});
  }

  static bool is_being_recorded(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return DRIVER(cuStreamIsCapturing)(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  // Each of these calls has it as its first parameter.
  void note_what_was_made(CallRole role, const void* parameters) {
    if (role == CallRole::load_module) saver_.code().end_loading(**static_cast<CUmodule* const*>(parameters));
    if (role == CallRole::make_texture) saver_.texture_created(**static_cast<CUtexObject* const*>(parameters));
    if (role == CallRole::allocate) checker_.allocated(**static_cast<CUdeviceptr* const*>(parameters));
    if (role == CallRole::map_memory) checker_.allocated(*static_cast<const CUdeviceptr*>(parameters));
  }

  TraceWriter* trace_;
  WorkGate gate_;
  LaunchSaver saver_;
  Capturer capturer_;
  Checker checker_;
  ProgramGraphs graphs_;
  Launchers launchers_;
  std::array<CallRole, most_driver_calls> roles_{};
  std::array<GraphCall, most_driver_calls> graph_calls_{};
};

}  // namespace

std::unique_ptr<Interceptor> make_launch_interceptor(const InjectionConfig& config, TraceWriter& trace) {
  return std::make_unique<LaunchInterceptor>(config, trace);
}

}  // namespace cudaprobe
