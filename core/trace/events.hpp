// What the injected library records in each process. The format is private to one build of cudaprobe.
//
// NAME.events has a header and then chunks. A chunk holds events of one type, in the order of their start. Each event
// is stored as its differences from the one before, which takes about eight bytes. NAME.notes has what is rare, as a
// line of JSON each.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "trace/launch_check.hpp"

namespace cudaprobe {

inline constexpr const char* events_extension = ".events";
inline constexpr const char* notes_extension = ".notes";
inline constexpr int64_t chunk_bytes = 64 << 10;

// It takes the place of the first chunk. Times are nanoseconds of CLOCK_MONOTONIC.
struct TraceHeader {
  int64_t launches = 0;     // as the program made them, outside graphs
  int64_t lost_events = 0;  // for lack of room
  int64_t ended_at = 0;     // 0 if the process ended without running its exit handlers
  int64_t parent_process = 0;
  int64_t sees_page_faults = 0;
  // If a launch comes after the last record of the GPU, the trace's end is missing.
  int64_t last_launch_at = 0;
  int64_t last_gpu_work_at = 0;
  int64_t flush_result = 0;             // CUPTI's, at the end
  int64_t kernels_launch_kernels = 0;   // some code of the process can, and CUPTI does not show those launches
  int64_t followed_graph_launches = 0;  // of wanted kernels, in graphs that the library can run in pieces
  int64_t saving_nanoseconds = 0;       // for which the program stood still while launches were saved
  int64_t kernel_fault = 0;  // the driver's error, if a call of `profile`'s program returned that of a failed kernel
};

struct ChunkHeader {
  int64_t used_bytes = 0;  // after this header
  int64_t type = 0;
  int64_t thread = 0;
};

// Only `profile` records more than kernels. The last three are the host's work, but CUPTI reports them in the same way.
enum class Activity : int64_t {
  kernel,
  copy_to_device,
  copy_to_host,
  other_copy,       // or a memset
  fault_to_device,  // managed pages that moved because they were touched
  fault_to_host,
  jit_compilation,
  module_loading,
  tracing,
};

// Work on the GPU. Every member of an event is made of int64_t, and `start` is the first.
struct GpuEvent {
  static constexpr int64_t type = 1;
  int64_t start = 0;
  int64_t nanoseconds = 0;
  int64_t correlation = 0;  // with the call that asked for it
  int64_t name = 0;         // a position among the process's names
  int64_t stream = 0;
  int64_t device = 0;
  int64_t in_graph = 0;
  LaunchGeometry geometry;
  Activity kind = Activity::kernel;
  int64_t bytes = 0;
  int64_t is_pageable = 0;
  int64_t registers = 0;
};

enum class CallMark : int64_t {
  none,
  failed,
  first_launch,  // of its kernel, so the driver may have loaded code for it
  // Of a copy to the GPU, against the last one from the same buffer:
  looks_unchanged,  // a sample of its bytes is the same
  unchanged,        // all of them are
  changed,
  tracing,  // no call, but our own work
};

// A call of the driver, for `profile`.
struct CallEvent {
  static constexpr int64_t type = 2;
  int64_t start = 0;
  int64_t nanoseconds = 0;
  int64_t correlation = 0;
  int64_t name = -1;
  int64_t stack = -1;  // a position among the process's stacks
  int64_t range = -1;  // the name of the innermost NVTX range
  int64_t bytes = 0;
  int64_t address = 0;  // what is allocated or freed, or the host's side of a copy
  CallMark mark = CallMark::none;
};

// An NVTX range. Ranges nest, so they are kept in the order of their ends.
struct RangeEvent {
  static constexpr int64_t type = 3;
  int64_t end = 0;
  int64_t nanoseconds = 0;
  int64_t name = 0;
};

inline int64_t monotonic_nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

template <class Event>
using EventWords = std::array<uint64_t, sizeof(Event) / sizeof(uint64_t)>;

struct CaptureAttempt {
  std::string symbol;
  std::optional<std::string> path;
  std::string reason;  // why there is none
  CUDAPROBE_FIELDS(symbol, path, reason)
};

struct StackFrame {
  int64_t module = 0;  // a position among the process's names
  int64_t offset = 0;
  CUDAPROBE_FIELDS(module, offset)
};

// The line of the user's Python code that one call with this stack came from.
struct PythonLine {
  int64_t stack = 0;
  std::string file;
  int64_t line = 0;
  int64_t nanoseconds = 0;  // of the calls that this sample stands for
  CUDAPROBE_FIELDS(stack, file, line, nanoseconds)
};

struct TracedGpu {
  int64_t device = 0;
  std::string uuid;  // its digits alone
  CUDAPROBE_FIELDS(device, uuid)
};

// The file name of the library or the program that first launched a kernel.
struct KernelLauncher {
  std::string symbol;
  std::string file;
  CUDAPROBE_FIELDS(symbol, file)
};

// Each has one of these.
struct TraceNote {
  std::optional<std::string> name;
  std::optional<CaptureAttempt> capture;         // in place of an earlier one for the same kernel
  std::optional<ErrorInfo> error;                // why recording stopped
  std::optional<std::vector<StackFrame>> stack;  // innermost first
  std::optional<PythonLine> python_line;
  std::optional<TracedGpu> gpu;
  std::optional<std::string> driver_path;
  std::optional<KernelLauncher> launcher;
  std::optional<CheckFailure> check_failure;
  CUDAPROBE_FIELDS(name, capture, error, stack, python_line, gpu, driver_path, launcher, check_failure)
};

}  // namespace cudaprobe
