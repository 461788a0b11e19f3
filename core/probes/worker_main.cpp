#include "probes/worker_main.hpp"

#include "cuda/inventory.hpp"
#include "probes/init_cost.hpp"
#include "probes/sweep/file/user_kernel.hpp"
#include "probes/workloads.hpp"
#include "run/requests.hpp"
#include "run/worker.hpp"
#include "source/nvrtc.hpp"

namespace cudaprobe {

void run_as_worker() {
  std::unique_ptr<Gpu> gpu;
  // A worker that is given the user's kernel measures nothing else.
  std::unique_ptr<UserKernel> user_kernel;
  WorkerServer server;
  server.on<DiscoverRequest>([](const DiscoverRequest&) { return take_inventory(); });
  server.on<OpenRequest>([&](const OpenRequest& request) {
    gpu = Gpu::open(request.device);
    return true;
  });
  server.on<NvrtcRequest>(compile_with_nvrtc);
  server.on<PrepareKernelRequest>([&](const PrepareKernelRequest& request) {
    if (user_kernel) {
      user_kernel->choose_reference(request.reference);
    } else {
      user_kernel = std::make_unique<UserKernel>(*gpu, request);
    }
    return true;
  });
  server.on<TrialRequest>([&](const TrialRequest& request) { return user_kernel->run_trial(request.id); });
  server.on<MeasureRequest>([&](const MeasureRequest& request) {
    return measure_group(*gpu, request.cases, [&](Gpu& on, const Result& planned) {
      return user_kernel ? user_kernel->make_workload(planned) : make_workload(on, planned);
    });
  });
  server.on<StartupRequest>(time_startup);
  server.serve();
}

}  // namespace cudaprobe
