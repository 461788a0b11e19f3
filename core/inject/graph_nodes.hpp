// Reads what the driver knows of a graph. It runs on the driver thread, and each function throws a CaptureRefusal.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "inject/loaded_code.hpp"

namespace cudaprobe {

struct NodeLaunch {
  InterceptedLaunch launch;  // without its arguments and its stream
  std::vector<std::string> arguments;
};

struct GraphNode {
  CUgraphNode handle = nullptr;
  bool is_enabled = false;           // an empty node never is
  std::optional<NodeLaunch> wanted;  // for a kernel that may be captured or checked
};

class GraphReader {
 public:
  using IsWanted = std::function<bool(const std::string& symbol)>;
  GraphReader(LoadedCode& code, IsWanted is_wanted) : code_(&code), is_wanted_(std::move(is_wanted)) {}

  // In a topological order. It refuses a graph that cannot run in pieces.
  std::vector<GraphNode> read_nodes(CUgraphExec executable, CUgraph graph) const;
  std::optional<NodeLaunch> read_launch(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) const;

 private:
  GraphNode read_node(CUgraphNode node) const;

  LoadedCode* code_;
  IsWanted is_wanted_;
};

}  // namespace cudaprobe
