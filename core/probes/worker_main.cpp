#include "probes/worker_main.hpp"

#include "cuda/inventory.hpp"
#include "probes/doctor/requests.hpp"
#include "probes/init_cost.hpp"
#include "probes/workloads.hpp"
#include "run/requests.hpp"
#include "run/worker.hpp"

namespace cudaprobe {

void run_as_worker() {
  std::unique_ptr<Gpu> gpu;
  WorkerServer server;
  server.on<DiscoverRequest>([](const DiscoverRequest&) { return take_inventory(); });
  server.on<OpenRequest>([&](const OpenRequest& request) {
    gpu = Gpu::open(request.device);
    return true;
  });
  server.on<MeasureRequest>([&](const MeasureRequest& request) { return measure_group(*gpu, request.cases); });
  server.on<StartupRequest>(time_startup);
  serve_doctor(server, gpu);
  server.serve();
}

}  // namespace cudaprobe
