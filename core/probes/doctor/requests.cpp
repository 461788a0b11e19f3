#include "probes/doctor/requests.hpp"

#include "cuda/driver.hpp"
#include "probes/workloads.hpp"
#include "run/worker.hpp"

namespace cudaprobe {
namespace {

ComputeCheck outcome_of(const Check& check, std::optional<int64_t> bytes = std::nullopt) {
  if (check.verified == true) return {.bytes = bytes};
  return {.status = Status::wrong_result, .reason = check.reason, .bytes = bytes};
}

}  // namespace

StressSlice run_stress_slice(Gpu& gpu, Workload& workload, double seconds) {
  constexpr size_t most_samples = 50;
  StressSlice slice;
  const auto is_right = [&slice](const Check& check) {
    ++slice.products;
    if (check.verified != true && slice.wrong_products++ == 0) slice.first_fault = check.reason;
    return check.verified == true;
  };
  std::vector<double> times;
  slice.telemetry = gpu.monitor().watch([&](Observer& sensors) {
    sensors.load_begins();
    const double start = seconds_now();
    // Untimed, since it may have to load the kernel.
    is_right(run_checked(workload));
    do {
      workload.poison();
      const double time = time_runs(workload, workload.stopwatch(), 1);
      if (is_right(workload.verify())) times.push_back(time);
      slice.seconds = seconds_now() - start;
    } while (slice.seconds < seconds);
    sensors.load_ends();
    slice.watts = gpu.monitor().nvml().power_watts();
  });
  slice.product_seconds = pick_evenly(times, most_samples);
  slice.clock = workload.stopwatch().name();
  return slice;
}

void serve_doctor(WorkerServer& server, const std::unique_ptr<Gpu>& gpu) {
  server.on<DriverLibraryRequest>([](const DriverLibraryRequest&) { return describe_driver_library(); });
  server.on<HealthRequest>([](const HealthRequest&) { return survey_health(); });
  server.on<KernelTestRequest>([&gpu](const KernelTestRequest& request) {
    return outcome_of(run_checked(*make_workload(*gpu, request.planned)));
  });
  server.on<MemoryTestRequest>([&gpu](const MemoryTestRequest& request) {
    const MemoryTest test(*gpu, request.size);
    return outcome_of(test.run(), test.bytes());
  });
  server.on<StressRequest>([&gpu](const StressRequest& request) {
    return run_stress_slice(*gpu, *make_workload(*gpu, request.planned), request.seconds);
  });
}

}  // namespace cudaprobe
