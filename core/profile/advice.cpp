#include "profile/fixes.hpp"

#include "profile/finding_codes.hpp"

namespace cudaprobe {

std::string advise_on_fix(std::string_view code, const std::optional<std::string>& framework) {
  struct Edit {
    std::string_view code;
    std::string_view framework;  // empty for any other
    const char* text;
  };
  using namespace fix_code;
  static constexpr Edit edits[] = {
      {pageable_copies, "PyTorch", "Make the tensor once with pin_memory=True, or give that to the DataLoader."},
      {pageable_copies, "JAX", "Keep the arrays on the GPU, or stage them with memory_kind=\"pinned_host\"."},
      {pageable_copies, "CuPy", "Make the host array with cupyx.empty_pinned, and reuse it."},
      {pageable_copies, "", "Allocate it once with cudaMallocHost, or pin it with cudaHostRegister."},
      {repeated_copies, "PyTorch", "Call .to(device) once, before the loop. If the loop changes it, use .clone()."},
      {repeated_copies, "JAX", "Call jax.device_put once, and pass that in place of the NumPy array."},
      {repeated_copies, "CuPy", "Call cupy.asarray once, before the loop. If the loop changes it, use .copy()."},
      {repeated_copies, "", "Copy it once. If a kernel overwrites it, restore it from a second GPU buffer."},
      {small_copies, "PyTorch", "Join the tensors with torch.stack or torch.cat, and move or read them at once."},
      {small_copies, "JAX", "Join the arrays with jnp.stack, and move or read them at once."},
      {small_copies, "CuPy", "Join the arrays, and move them with one cupy.asarray or cupy.asnumpy."},
      {small_copies, "", "Put the pieces in one buffer and copy that, or use cudaMemcpy2D for rows."},
      {allocation_in_loop, "PyTorch",
       "Take torch.cuda.empty_cache() out of the loop, and leave the allocator's cache on."},
      {allocation_in_loop, "JAX", "Leave XLA_PYTHON_CLIENT_ALLOCATOR unset, so that JAX keeps its pool."},
      {allocation_in_loop, "CuPy", "Keep the memory pool, and take free_all_blocks() out of the loop."},
      {allocation_in_loop, "", "Allocate once and reuse the memory, or use a pool such as cudaMallocAsync's."},
      {launch_bound, "PyTorch",
       "Use torch.compile with mode=\"reduce-overhead\", or torch.cuda.graph. The saving is before the time to "
       "compile."},
      {launch_bound, "JAX", "Put the whole step under jax.jit, and the loop in lax.scan."},
      {launch_bound, "CuPy", "Record the step with stream.begin_capture(), or join kernels with cupy.fuse."},
      {launch_bound, "", "Record many launches with cudaStreamBeginCapture and replay them, or fuse them."},
      {sync_in_loop, "PyTorch", "Keep .item(), .cpu() and print out of the loop: add up on the GPU, and read once."},
      {sync_in_loop, "JAX", "Keep float(), print and block_until_ready() out of the loop, and read once."},
      {sync_in_loop, "CuPy", "Keep .get(), .item() and synchronize() out of the loop, and read once."},
      {sync_in_loop, "", "One stream's launches already run in order. Wait, or read a flag, less often."},
      {page_faults, "", "Call cudaMemPrefetchAsync before the kernel, and before the host reads."},
      {jit_compilation, "PyTorch", "Install a build for this GPU, or add it to TORCH_CUDA_ARCH_LIST."},
      {jit_compilation, "", "Compile with -arch=native, or add this GPU to CMAKE_CUDA_ARCHITECTURES."},
      {slow_kernel, "", "'cudaprobe sweep -- PROGRAM' finds the best block, and checks that it is right."}};
  for (const Edit& edit : edits) {
    if (edit.code == code && (edit.framework.empty() || edit.framework == framework)) return edit.text;
  }
  return "";
}

std::string advise_on_launches_between_graphs(const std::optional<std::string>& framework) {
  const std::string edit = framework == "PyTorch"
                               ? "Record the whole step, with its loss and optimizer, in one torch.cuda.graph."
                           : framework == "JAX" ? advise_on_fix(fix_code::launch_bound, framework)
                                                : "Record them in the same graph.";
  return "These launches are outside the graphs that the program already has. " + edit;
}

}  // namespace cudaprobe
