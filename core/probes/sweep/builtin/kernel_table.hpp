// The table of built-in kernels: each one's work, and how to bind it to data.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/gpu_workload.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

// A kernel ready to run at one size and block.
struct BoundKernel {
  std::shared_ptr<void> data;  // keeps the buffers alive
  kernels::Launch launch;
  OutputBytes output;
  std::function<Check()> verify;
};

struct BuiltinKernel {
  std::string name;
  std::string description;
  Shape default_size;  // it also sets the number of dimensions
  std::vector<Dim3> default_blocks;
  Work (*work)(const Shape& size);
  // Throws a Refusal for a block that the kernel cannot use, or data that does not fit.
  BoundKernel (*bind)(Gpu& gpu, const Shape& size, const Dim3& block);
};

const std::vector<BuiltinKernel>& builtin_kernel_table();

// The kernels of the studies, which vary one more thing than the block.
BoundKernel bind_divergence(Gpu& gpu, int64_t count, int64_t threads, int64_t paths);
BoundKernel bind_fixed_grid(Gpu& gpu, int64_t count, int64_t threads, int64_t blocks);

}  // namespace cudaprobe
