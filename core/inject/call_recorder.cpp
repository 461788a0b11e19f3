#include "inject/call_recorder.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "inject/call_stacks.hpp"
#include "inject/repeated_data.hpp"
#include "trace/call_kinds.hpp"

namespace cudaprobe {
namespace {

// Where a call has its address and its size. Those that are read here have them first, as 64-bit words.
enum class Operands { none, allocated, registered, freed, to_device, to_host, either_way };

Operands operands_of(std::string_view name) {
  const std::string_view plain = plain_call_name(name);
  const auto is = [&](std::initializer_list<std::string_view> names) { return std::ranges::count(names, plain) > 0; };
  // These took 32-bit words before their second version.
  const bool is_wide = name.find("_v2") != std::string_view::npos;
  if (is({"cuMemAllocManaged", "cuMemHostAlloc"}) || (is_wide && is({"cuMemAlloc", "cuMemAllocHost"})))
    return Operands::allocated;
  if (is({"cuMemHostRegister"})) return Operands::registered;
  if (is({"cuMemFreeHost", "cuMemHostUnregister"}) || (is_wide && is({"cuMemFree"}))) return Operands::freed;
  if (is_wide && is({"cuMemcpyHtoD", "cuMemcpyHtoDAsync"})) return Operands::to_device;
  if (is_wide && is({"cuMemcpyDtoH", "cuMemcpyDtoHAsync"})) return Operands::to_host;
  return is({"cuMemcpy", "cuMemcpyAsync"}) ? Operands::either_way : Operands::none;
}

// After one of these, the context runs nothing more.
bool is_kernel_fault(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

struct RecordingThread {
  explicit RecordingThread(TraceWriter& trace) : events(trace, ::syscall(SYS_gettid)), stacks(trace) {}

  ChunkWriter events;
  CallStacks stacks;
  std::unordered_set<const void*> launched;
  int depth = 0;
  int recording_graphs = 0;
  int64_t call_began = 0;
  CallMark data_mark = CallMark::none;
  int64_t driver_start_began = 0;
};

class CallRecorder : public Interceptor {
 public:
  explicit CallRecorder(TraceWriter& trace) : trace_(&trace) {}

  bool wants(CUpti_CallbackId call, std::string_view name) override {
    Call& known = calls_.at(call);
    known.kind = kind_of_call(name);
    known.operands = operands_of(name);
    known.graph_depth_change = name.starts_with("cuStreamBeginCapture") ? 1
                               : name.starts_with("cuStreamEndCapture") ? -1
                                                                        : 0;
    known.kernel_position = name.starts_with("cuLaunchKernelEx") ? 1 : 0;
    known.makes_context = name.starts_with("cuDevicePrimaryCtxRetain") || name.starts_with("cuCtxCreate");
    // These two mostly come straight after the first cuInit, and so show its end.
    return known.kind != CallKind::ignored || name == "cuDeviceGetCount" || name == "cuDeviceGet";
  }

  void on_entry(CUpti_CallbackId call, const CUpti_CallbackData& data) override {
    auto& thread = of_this_thread<RecordingThread>(*trace_);
    end_driver_start(thread);
    if (thread.depth++ > 0) return;
    thread.data_mark = compare_data(calls_.at(call).operands, static_cast<const int64_t*>(data.functionParams));
    if (calls_.at(call).makes_context && !has_context_.exchange(true)) {
      const int64_t began = monotonic_nanoseconds();
      record_page_faults();
      record_own_work(began);
    }
    thread.call_began = monotonic_nanoseconds();
  }

  void on_exit(CUpti_CallbackId call, const CUpti_CallbackData& data, CUresult result) override {
    const int64_t ended = monotonic_nanoseconds();
    auto& thread = of_this_thread<RecordingThread>(*trace_);
    end_driver_start(thread);
    // The call that loaded this library may have an end and no start.
    if (std::exchange(thread.depth, std::max(0, thread.depth - 1)) != 1) return;
    Call& known = calls_.at(call);
    if (known.kind == CallKind::ignored) return;
    if (known.name < 0) known.name = trace_->position_of(plain_call_name(data.functionName));
    CallEvent event{.start = thread.call_began,
                    .nanoseconds = ended - thread.call_began,
                    .correlation = data.correlationId,
                    .name = known.name,
                    .stack = thread.stacks.current(),
                    .range = current_nvtx_range()};
    if (result != CUDA_SUCCESS) {
      event.mark = CallMark::failed;
      if (is_kernel_fault(result)) std::atomic_ref(trace_->header().kernel_fault).store(result);
    } else if (known.kind == CallKind::launch || known.kind == CallKind::graph_launch) {
      describe_launch(known, data, thread, event);
    } else {
      read_operands(known.operands, static_cast<const int64_t*>(data.functionParams), event);
      event.mark = thread.data_mark;
    }
    if (result == CUDA_SUCCESS || known.graph_depth_change < 0) thread.recording_graphs += known.graph_depth_change;
    thread.events.append(event);
    if (known.kind != CallKind::enqueue) thread.stacks.sample_python_line(event.stack, event.nanoseconds);
    record_own_work(ended);
  }

  // What takes less than this is part of the cost of each call, which is measured afterwards.
  void record_own_work(int64_t began) {
    constexpr int64_t least_nanoseconds = 2000;
    const int64_t taken = monotonic_nanoseconds() - began;
    if (taken < least_nanoseconds) return;
    of_this_thread<RecordingThread>(*trace_).events.append(
        CallEvent{.start = began, .nanoseconds = taken, .mark = CallMark::tracing});
  }

 private:
  struct Call {
    CallKind kind = CallKind::ignored;
    Operands operands = Operands::none;
    int graph_depth_change = 0;
    int kernel_position = 0;  // among a launch's parameters
    bool makes_context = false;
    std::atomic<int64_t> name = -1;
  };

  void describe_launch(const Call& known, const CUpti_CallbackData& data, RecordingThread& thread, CallEvent& event) {
    // A launch that is recorded into a graph runs nothing.
    if (known.kind == CallKind::graph_launch || thread.recording_graphs > 0) return;
    if (thread.launched.insert(static_cast<const void* const*>(data.functionParams)[known.kernel_position]).second)
      event.mark = CallMark::first_launch;
    TraceWriter::add(trace_->header().launches, 1);
    std::atomic_ref(trace_->header().last_launch_at).store(event.start, std::memory_order_relaxed);
  }

  static void read_operands(Operands operands, const int64_t* words, CallEvent& event) {
    if (operands == Operands::none) return;
    event.address = operands == Operands::to_device ? words[1] : words[0];
    if (operands == Operands::freed) return;
    if (operands == Operands::allocated)
      event.address = *reinterpret_cast<const int64_t*>(words[0]);  // NOLINT(performance-no-int-to-ptr)
    // Either side may be the host's, and the pair still tells one buffer from another.
    if (operands == Operands::either_way) event.address ^= words[1];
    event.bytes = operands == Operands::allocated || operands == Operands::registered ? words[1] : words[2];
  }

  // Before the copy, so that an asynchronous one does not run unseen behind it.
  CallMark compare_data(Operands operands, const int64_t* words) {
    if (operands != Operands::to_device || words[2] < RepeatedData::fewest_bytes) return CallMark::none;
    const int64_t began = monotonic_nanoseconds();
    const CallMark mark = repeated_.compare(words[1], words[2]);
    record_own_work(began);
    return mark;
  }

  // CUPTI does not show the cuInit that loaded this library. The rest of it lasts until this thread's next callback.
  void end_driver_start(RecordingThread& thread) {
    if (thread.driver_start_began == 0) return;
    const int64_t began = std::exchange(thread.driver_start_began, 0);
    thread.events.append(CallEvent{.start = began,
                                   .nanoseconds = monotonic_nanoseconds() - began,
                                   .name = trace_->position_of("cuInit"),
                                   .stack = thread.stacks.current()});
  }

  TraceWriter* trace_;
  std::array<Call, most_driver_calls> calls_;
  std::atomic<bool> has_context_ = false;
  RepeatedData repeated_;
};

}  // namespace

void record_calls(TraceWriter& trace, int64_t setup_began) {
  // Never destroyed, since the program may call CUDA until its last moment.
  static auto* const recorder = new CallRecorder(trace);
  if (Dl_info driver{}; ::dladdr(driver_symbol("cuInit"), &driver) != 0)
    trace.note({.driver_path = std::filesystem::absolute(driver.dli_fname)});
  intercept_calls(*recorder, trace);
  record_gpu_activity(trace);
  record_all_activity();
  recorder->record_own_work(setup_began);
  of_this_thread<RecordingThread>(trace).driver_start_began = monotonic_nanoseconds();
}

}  // namespace cudaprobe
