// The program's executable graphs that hold a wanted kernel. It shows each such node as a launch of its own.
//
// A graph that cannot be followed is forgotten, and runs untouched. The parent sees its launches in the GPU's records.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>

#include "inject/graph_nodes.hpp"
#include "inject/graph_steps.hpp"
#include "trace/writer.hpp"

namespace cudaprobe {

enum class GraphCall {
  none,
  instantiate,
  update,
  set_kernel,
  set_node,
  enable_node,
  destroy_node,
  destroy_graph,
  destroy_executable
};

GraphCall graph_call_named(std::string_view name);

// As around a real launch. `begin` calls the launch's `catch_up` if it wants the launch, and keeps the gate until
// `end`.
struct LaunchHandler {
  std::function<void(const InterceptedLaunch&)> begin;
  std::function<void(CUresult)> end;
};

class ProgramGraphs {
 public:
  ProgramGraphs(GraphReader reader, TraceWriter& trace) : reader_(std::move(reader)), trace_(&trace) {}

  // `parameters` are the call's, as CUPTI shows them.
  void before_call(GraphCall call, const void* parameters);
  void after_call(GraphCall call, const void* parameters, bool succeeded);
  void context_ends();

  // Around cuGraphLaunch, outside the gate.
  void before_launch(CUgraphExec handle, CUstream stream, const LaunchHandler& handler);
  void after_launch(CUgraphExec handle);

 private:
  // CUDA does not let two threads use one at once, so it needs no lock.
  struct Executable {
    CUgraph graph = nullptr;  // which names its nodes
    std::vector<GraphNode> nodes;
    std::shared_ptr<GraphSteps> steps;  // during a launch that runs in pieces
  };

  std::shared_ptr<Executable> find(CUgraphExec handle);
  void forget_if(const std::function<bool(CUgraphExec, const Executable&)>& matches);
  void read_or_forget(CUgraphExec handle, const std::function<void(Executable&)>& read);
  void instantiated(CUgraphExec handle, CUgraph graph);
  void updated(CUgraphExec handle, CUgraph graph);
  void kernel_changed(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  void keep_graph(CUgraph& destroyed);
  void confirm_kept_graph();
  void run_before(Executable& executable, CUgraphExec handle, CUstream stream, size_t end);
  void run_in_time(const std::function<void()>& step);
  bool ask_driver(const std::function<void()>& step);
  void switch_or_stop(const std::function<void()>& step);
  [[noreturn]] void stop_program(const std::string& reason);

  GraphReader reader_;
  TraceWriter* trace_;
  std::mutex mutex_;
  std::map<CUgraphExec, std::shared_ptr<Executable>> executables_;
  std::set<CUgraph> kept_;  // which the program has destroyed, as far as it knows
};

}  // namespace cudaprobe
