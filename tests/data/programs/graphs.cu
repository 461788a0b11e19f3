// A kernel in CUDA graphs, for which a block below 200 is wrong on launch 37 of 40 alone.
// Usage: graphs whole|updated|edited|with_host_node
#include <cstdio>
#include <string>
#include <vector>

constexpr int launches = 40;
constexpr int rows = 1 << 14;

// A block for each row, and a thread for each column.
__global__ void add_to_rows(float* x, const float* step, int columns) {
  if (threadIdx.x < columns) x[blockIdx.x * 256 + threadIdx.x] += *step;
}

// It shows a node that ran twice, or out of turn.
__global__ void next_step(float* step) { *step += 1; }

int columns_of(int launch) { return launch == 37 ? 200 : 100; }

int main(int, char** argv) {
  const std::string mode = argv[1];
  float* x = nullptr;
  float* step = nullptr;
  cudaMalloc(&x, rows * 256 * sizeof(float));
  cudaMalloc(&step, sizeof(float));
  cudaMemset(x, 0, rows * 256 * sizeof(float));
  cudaMemset(step, 0, sizeof(float));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto record = [&](int first, int last) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int launch = first; launch <= last; ++launch) {
      next_step<<<1, 1, 0, stream>>>(step);
      add_to_rows<<<rows, 1024, 0, stream>>>(x, step, columns_of(launch));
    }
    if (mode == "with_host_node")
      cudaLaunchHostFunc(
          stream, [](void*) {}, nullptr);
    cudaStreamEndCapture(stream, &graph);
    return graph;
  };

  const bool is_one_graph = mode == "whole" || mode == "with_host_node";
  if (mode == "with_host_node") {
    next_step<<<1, 1, 0, stream>>>(step);
    add_to_rows<<<rows, 1024, 0, stream>>>(x, step, 100);
    cudaMemset(x, 0, rows * 256 * sizeof(float));
    cudaMemset(step, 0, sizeof(float));
  }
  cudaGraph_t graph = record(1, is_one_graph ? launches : 1);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph, 0);
  if (mode != "edited") cudaGraphDestroy(graph);
  for (int launch = 1; launch <= (is_one_graph ? 1 : launches); ++launch) {
    if (mode == "updated") {
      graph = record(launch, launch);
      cudaGraphExecUpdateResultInfo outcome{};
      cudaGraphExecUpdate(executable, graph, &outcome);
      cudaGraphDestroy(graph);
    } else if (mode == "edited") {
      cudaGraphNode_t nodes[2];
      size_t count = 2;
      cudaGraphGetNodes(graph, nodes, &count);
      int columns = columns_of(launch);
      void* arguments[]{&x, &step, &columns};
      const cudaKernelNodeParams parameters{reinterpret_cast<void*>(add_to_rows), rows, 1024, 0, arguments};
      cudaGraphExecKernelNodeSetParams(executable, nodes[1], &parameters);
    }
    cudaGraphLaunch(executable, stream);
  }

  std::vector<float> values(rows * 256, -1);
  cudaMemcpy(values.data(), x, values.size() * sizeof(float), cudaMemcpyDefault);
  double missing = 0;
  for (int launch = 1; launch <= launches; ++launch) missing += 1.0 * launch * rows * columns_of(launch);
  for (const float value : values) missing -= value;
  cudaGraphExecDestroy(executable);
  std::puts(missing == 0 && cudaGetLastError() == cudaSuccess ? "PASS" : "FAIL");
}
