#include "probes/memcpy/workloads/workloads.hpp"

#include "probes/memcpy/params.hpp"

namespace cudaprobe {

std::unique_ptr<GpuWorkload> make_memcpy_workload(Gpu& gpu, const Result& planned) {
  if (is_transfer(planned)) return make_copy(gpu, planned);
  gpu.drop_shared();
  if (planned.name == "small-copies") return make_small_copies(gpu, planned);
  if (planned.name == "pitched") return make_pitched_copy(gpu, planned);
  if (planned.name == "symbol") return make_symbol_copy(gpu, planned);
  if (planned.name == "overlap") return make_overlap(gpu, planned);
  if (planned.name == "allocation") return make_allocation(gpu, planned);
  return make_opengl_hand_over(gpu, planned);
}

}  // namespace cudaprobe
