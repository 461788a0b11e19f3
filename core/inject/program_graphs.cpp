#include "inject/program_graphs.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <utility>

#include "inject/driver_thread.hpp"

namespace cudaprobe {
namespace {

constexpr int longest_graph_step_seconds = 30;

// How the parameters of several calls begin, in all their versions.
struct InstantiateCall {
  CUgraphExec* executable;
  CUgraph graph;
};
struct UpdateCall {
  CUgraphExec executable;
  CUgraph graph;
};
template <class Value>
struct NodeCall {
  CUgraphExec executable;
  CUgraphNode node;
  Value value;
};
// The start of CUgraphNodeParams, which headers before CUDA 12.2 lack.
struct AnyNodeParameters {
  CUgraphNodeType type;
  std::array<int, 3> reserved;
  CUDA_KERNEL_NODE_PARAMS kernel;
};

template <class Call>
const Call& call_as(const void* parameters) {
  return *static_cast<const Call*>(parameters);
}

// Between the start and the end of this thread's cuGraphDestroy.
struct KeptGraph {
  CUgraph graph = nullptr;
  std::future<void> decoy_is_destroyed;
};
thread_local KeptGraph graph_being_kept;

// An empty graph that keeps this promise when it is destroyed.
CUgraph make_decoy(std::promise<void> promise) {
  const auto keep_promise = [](void* kept) {
    std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(kept))->set_value();
  };
  CUgraph decoy = nullptr;
  CUuserObject witness = nullptr;
  CHECKED_DRIVER(cuGraphCreate, &decoy, 0);
  CHECKED_DRIVER(cuUserObjectCreate, &witness, new std::promise<void>(std::move(promise)), keep_promise, 1,
                 CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  CHECKED_DRIVER(cuGraphRetainUserObject, decoy, witness, 1, CU_GRAPH_USER_OBJECT_MOVE);
  return decoy;
}

}  // namespace

GraphCall graph_call_named(std::string_view name) {
  static const std::map<std::string_view, GraphCall> calls{{"cuGraphInstantiate", GraphCall::instantiate},
                                                           {"cuGraphInstantiateWithFlags", GraphCall::instantiate},
                                                           {"cuGraphInstantiateWithParams", GraphCall::instantiate},
                                                           {"cuGraphExecUpdate", GraphCall::update},
                                                           {"cuGraphExecKernelNodeSetParams", GraphCall::set_kernel},
                                                           {"cuGraphExecNodeSetParams", GraphCall::set_node},
                                                           {"cuGraphNodeSetEnabled", GraphCall::enable_node},
                                                           {"cuGraphDestroyNode", GraphCall::destroy_node},
                                                           {"cuGraphDestroy", GraphCall::destroy_graph},
                                                           {"cuGraphExecDestroy", GraphCall::destroy_executable}};
  const auto found = calls.find(name.substr(0, name.find('_')));
  return found == calls.end() ? GraphCall::none : found->second;
}

void ProgramGraphs::stop_program(const std::string& reason) {
  trace_->note({.error = ErrorInfo{error_code::internal.name, "it was ended while a graph was handled, as " + reason}});
  kill_this_process();
}

// A step that is late may still use what the program's call has lent it, so the program cannot go on.
void ProgramGraphs::run_in_time(const std::function<void()>& step) {
  if (!run_on_driver_thread(longest_graph_step_seconds, step)) stop_program("the driver did not answer");
}

// False if it failed.
bool ProgramGraphs::ask_driver(const std::function<void()>& step) {
  try {
    run_in_time(step);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

std::shared_ptr<ProgramGraphs::Executable> ProgramGraphs::find(CUgraphExec handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = executables_.find(handle);
  return found == executables_.end() ? nullptr : found->second;
}

void ProgramGraphs::forget_if(const std::function<bool(CUgraphExec, const Executable&)>& matches) {
  std::unique_lock lock(mutex_);
  std::erase_if(executables_, [&](const auto& entry) { return matches(entry.first, *entry.second); });
  std::set<CUgraph> unused = kept_;
  for (const auto& [handle, executable] : executables_) unused.erase(executable->graph);
  for (CUgraph graph : unused) kept_.erase(graph);
  lock.unlock();
  for (CUgraph graph : unused) ask_driver([graph] { CHECKED_DRIVER(cuGraphDestroy, graph); });
}

void ProgramGraphs::context_ends() {
  forget_if([](CUgraphExec, const Executable&) { return true; });
}

void ProgramGraphs::read_or_forget(CUgraphExec handle, const std::function<void(Executable&)>& read) {
  const auto executable = find(handle);
  if (!executable || ask_driver([&] { read(*executable); })) return;
  forget_if([&](CUgraphExec other, const Executable&) { return other == handle; });
}

void ProgramGraphs::instantiated(CUgraphExec handle, CUgraph graph) {
  auto executable = std::make_shared<Executable>(Executable{graph});
  if (!ask_driver([&] { executable->nodes = reader_.read_nodes(handle, graph); })) return;
  if (std::ranges::none_of(executable->nodes, [](const GraphNode& node) { return node.wanted.has_value(); })) return;
  const std::scoped_lock lock(mutex_);
  executables_[handle] = std::move(executable);
}

// The driver pairs the nodes of the two graphs by their order too. The first graph goes on naming them.
void ProgramGraphs::updated(CUgraphExec handle, CUgraph graph) {
  read_or_forget(handle, [&](Executable& executable) {
    std::vector<GraphNode> nodes = reader_.read_nodes(handle, graph);
    for (size_t i = 0; i < executable.nodes.size(); ++i) executable.nodes[i].wanted = std::move(nodes.at(i).wanted);
  });
}

void ProgramGraphs::kernel_changed(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  read_or_forget(handle, [&](Executable& executable) {
    const auto found = std::ranges::find(executable.nodes, node, &GraphNode::handle);
    executable.nodes.at(found - executable.nodes.begin()).wanted = reader_.read_launch(node, parameters);
  });
}

// A node can be switched only while its graph lives, and programs often destroy that at once. So the call is given a
// decoy to destroy instead.
void ProgramGraphs::keep_graph(CUgraph& destroyed) {
  std::unique_lock lock(mutex_);
  if (std::ranges::none_of(executables_, [&](const auto& entry) { return entry.second->graph == destroyed; })) return;
  lock.unlock();
  std::promise<void> promise;
  graph_being_kept = {destroyed, promise.get_future()};
  if (!ask_driver([&] { destroyed = make_decoy(std::move(promise)); })) graph_being_kept.decoy_is_destroyed = {};
}

// CUPTI does not promise that a changed parameter reaches the driver, so only the decoy's end shows that it did.
void ProgramGraphs::confirm_kept_graph() {
  const KeptGraph kept = std::exchange(graph_being_kept, {});
  if (kept.graph == nullptr) return;
  if (kept.decoy_is_destroyed.valid() &&
      kept.decoy_is_destroyed.wait_for(std::chrono::seconds(1)) == std::future_status::ready) {
    const std::scoped_lock lock(mutex_);
    kept_.insert(kept.graph);
    return;
  }
  forget_if([&](CUgraphExec, const Executable& executable) { return executable.graph == kept.graph; });
}

void ProgramGraphs::before_call(GraphCall call, const void* parameters) {
  if (call == GraphCall::destroy_graph) keep_graph(const_cast<CUgraph&>(call_as<CUgraph>(parameters)));
  if (call == GraphCall::destroy_executable) {
    forget_if([&](CUgraphExec handle, const Executable&) { return handle == call_as<CUgraphExec>(parameters); });
  }
  if (call == GraphCall::destroy_node) {
    forget_if([&](CUgraphExec, const Executable& executable) {
      return std::ranges::count(executable.nodes, call_as<CUgraphNode>(parameters), &GraphNode::handle) > 0;
    });
  }
}

void ProgramGraphs::after_call(GraphCall call, const void* parameters, bool succeeded) {
  if (call == GraphCall::destroy_graph) confirm_kept_graph();
  if (!succeeded) return;
  if (call == GraphCall::instantiate) {
    const auto& [handle, graph] = call_as<InstantiateCall>(parameters);
    instantiated(*handle, graph);
  } else if (call == GraphCall::update) {
    const auto& [handle, graph] = call_as<UpdateCall>(parameters);
    updated(handle, graph);
  } else if (call == GraphCall::set_kernel) {
    const auto& [handle, node, kernel] = call_as<NodeCall<const CUDA_KERNEL_NODE_PARAMS*>>(parameters);
    kernel_changed(handle, node, *kernel);
  } else if (call == GraphCall::set_node) {
    const auto& [handle, node, any] = call_as<NodeCall<const AnyNodeParameters*>>(parameters);
    if (any->type == CU_GRAPH_NODE_TYPE_KERNEL) kernel_changed(handle, node, any->kernel);
  } else if (call == GraphCall::enable_node) {
    const auto& enabling = call_as<NodeCall<unsigned>>(parameters);
    read_or_forget(enabling.executable, [&](Executable& executable) {
      const auto found = std::ranges::find(executable.nodes, enabling.node, &GraphNode::handle);
      executable.nodes.at(found - executable.nodes.begin()).is_enabled = enabling.value != 0;
    });
  }
}

// With the wrong nodes on, the program would go on with wrong data.
void ProgramGraphs::switch_or_stop(const std::function<void()>& step) {
  try {
    run_in_time(step);
  } catch (const std::exception& failure) {
    stop_program(failure.what());
  }
}

// What fails to run here is left to the program's own launch.
void ProgramGraphs::run_before(Executable& executable, CUgraphExec handle, CUstream stream, size_t end) {
  if (!executable.steps) {
    std::vector<bool> is_enabled;
    is_enabled.reserve(executable.nodes.size());
    for (const GraphNode& node : executable.nodes) is_enabled.push_back(node.is_enabled);
    executable.steps = std::make_shared<GraphSteps>(
        std::move(is_enabled),
        [handle, &executable](size_t node, bool is_on) {
          CHECKED_DRIVER(cuGraphNodeSetEnabled, handle, executable.nodes[node].handle, is_on ? 1 : 0);
        },
        [handle, stream] { CHECKED_DRIVER(cuGraphLaunch, handle, stream); });
  }
  run_in_time([&] { executable.steps->run_before(end); });
}

void ProgramGraphs::before_launch(CUgraphExec handle, CUstream stream, const LaunchHandler& handler) {
  const auto executable = find(handle);
  if (!executable) return;
  // The driver thread has a default stream of its own, so only a wait orders its work with this thread's.
  const auto drain = [] {
    drain_gpu(longest_graph_step_seconds, "the program's earlier work failed", "an earlier kernel was still running");
  };
  for (size_t position = 0; position < executable->nodes.size(); ++position) {
    GraphNode& node = executable->nodes[position];
    if (!node.is_enabled || !node.wanted) continue;
    TraceWriter::add(trace_->header().followed_graph_launches, 1);
    std::vector<void*> arguments;
    for (std::string& argument : node.wanted->arguments) arguments.push_back(argument.data());
    InterceptedLaunch launch = node.wanted->launch;
    launch.stream = stream;
    launch.arguments = arguments.data();
    bool has_caught_up = false;
    launch.catch_up = [&] {
      drain();
      run_before(*executable, handle, stream, position);
      has_caught_up = true;
    };
    handler.begin(launch);
    CUresult result = CUDA_SUCCESS;
    try {
      if (has_caught_up) run_before(*executable, handle, stream, position + 1);
    } catch (const CaptureRefusal&) {
      result = CUDA_ERROR_NOT_SUPPORTED;
    }
    handler.end(result);
  }
  if (!executable->steps) return;
  switch_or_stop([&] {
    executable->steps->leave_the_rest();
    // A failure of the program's own kernels is for the program to see.
    if (stream == CU_STREAM_PER_THREAD) static_cast<void>(DRIVER(cuStreamSynchronize)(stream));
  });
}

void ProgramGraphs::after_launch(CUgraphExec handle) {
  const auto executable = find(handle);
  if (!executable || !executable->steps) return;
  switch_or_stop([&] { executable->steps->restore(); });
  executable->steps.reset();
}

}  // namespace cudaprobe
