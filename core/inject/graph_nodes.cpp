#include "inject/graph_nodes.hpp"

#include <map>

#include "inject/graph_steps.hpp"

namespace cudaprobe {
namespace {

// Headers before CUDA 12.4 lack these.
using GetEdges = CUresult (*)(CUgraph, CUgraphNode* from, CUgraphNode* to, uint64_t* edge_data, size_t* count);
using GetFunctionName = CUresult (*)(const char**, CUfunction);
constexpr int device_updatable_attribute = 13;

// Zeros where this GPU or driver has no such attribute.
CUkernelNodeAttrValue node_attribute(CUgraphNode node, int attribute) {
  CUkernelNodeAttrValue value{};
  const CUresult result =
      DRIVER(cuGraphKernelNodeGetAttribute)(node, static_cast<CUkernelNodeAttrID>(attribute), &value);
  return result == CUDA_SUCCESS ? value : CUkernelNodeAttrValue{};
}

std::vector<CUgraphNode> nodes_in_order(CUgraph graph) {
  size_t count = 0;
  CHECKED_DRIVER(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) CHECKED_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
  std::map<CUgraphNode, size_t> numbers;
  for (CUgraphNode node : nodes) numbers.emplace(node, numbers.size());

  const auto get_edges = reinterpret_cast<GetEdges>(driver_symbol("cuGraphGetEdges_v2"));
  check_driver(get_edges(graph, nullptr, nullptr, nullptr, &count), "cuGraphGetEdges");
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<uint64_t> edge_data(count);
  if (count > 0) check_driver(get_edges(graph, from.data(), to.data(), edge_data.data(), &count), "cuGraphGetEdges");
  std::vector<std::pair<size_t, size_t>> edges;
  edges.reserve(count);
  for (size_t i = 0; i < count; ++i) edges.emplace_back(numbers.at(from[i]), numbers.at(to[i]));

  std::vector<CUgraphNode> ordered;
  for (const size_t number : topological_order(nodes.size(), edges)) ordered.push_back(nodes[number]);
  return ordered;
}

}  // namespace

std::optional<NodeLaunch> GraphReader::read_launch(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) const {
  InterceptedLaunch launch{
      .function = parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern),
      .geometry = {{parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
                   {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
                   parameters.sharedMemBytes},
      .arguments = parameters.kernelParams,
      .extra = parameters.extra};
  const char* symbol = nullptr;
  check_driver(reinterpret_cast<GetFunctionName>(driver_symbol("cuFuncGetName"))(&symbol, function_of(launch)),
               "cuFuncGetName");
  launch.symbol = symbol;
  if (!is_wanted_(launch.symbol)) return std::nullopt;
  launch.is_in_graph = true;
  launch.cooperative = node_attribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0;
  if (const auto cluster = node_attribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim; cluster.x > 0)
    launch.cluster = Dim3{cluster.x, cluster.y, cluster.z};
  std::vector<std::string> arguments = argument_bytes(launch, code_->code_of(launch).kernel);
  launch.arguments = launch.extra = nullptr;
  return NodeLaunch{std::move(launch), std::move(arguments)};
}

GraphNode GraphReader::read_node(CUgraphNode node) const {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CHECKED_DRIVER(cuGraphNodeGetType, node, &type);
  if (type == CU_GRAPH_NODE_TYPE_EMPTY) return {node};
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET) return {node, true};
  if (type != CU_GRAPH_NODE_TYPE_KERNEL) throw CaptureRefusal("a node of its graph cannot be switched off");
  // Its first member says so. Switching such a node would undo what the GPU has set in it.
  if (node_attribute(node, device_updatable_attribute).cooperative != 0)
    throw CaptureRefusal("the GPU may change its graph");
  CUDA_KERNEL_NODE_PARAMS parameters{};
  CHECKED_DRIVER(cuGraphKernelNodeGetParams, node, &parameters);
  return {node, true, read_launch(node, parameters)};
}

std::vector<GraphNode> GraphReader::read_nodes(CUgraphExec executable, CUgraph graph) const {
  cuuint64_t flags = 0;
  CHECKED_DRIVER(cuGraphExecGetFlags, executable, &flags);
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) throw CaptureRefusal("the GPU may launch its graph");
  std::vector<GraphNode> nodes;
  for (CUgraphNode node : nodes_in_order(graph)) nodes.push_back(read_node(node));
  return nodes;
}

}  // namespace cudaprobe
