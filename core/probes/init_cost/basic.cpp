#include <fmt/format.h>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "cuda/handles.hpp"
#include "kernels/tick.hpp"
#include "probes/init_cost/scenario.hpp"
#include "run/clock.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t startup_allocation_bytes = 1 << 10;

// Shows that the timed steps left a context and an allocation that work.
class TickCounter {
 public:
  explicit TickCounter(const Buffer& memory) : counter_(memory.data<unsigned long long>()) {
    CUDA_CHECK(cudaMemset(counter_, 0, sizeof(*counter_)));
    CUDA_CHECK(cudaDeviceSynchronize());
  }

  void launch_and_wait() {
    enqueue(kernels::tick(counter_), nullptr);
    CUDA_CHECK(cudaDeviceSynchronize());
    ++launches_;
  }

  void verify() const {
    unsigned long long counted = 0;
    CUDA_CHECK(cudaMemcpy(&counted, counter_, sizeof(counted), cudaMemcpyDeviceToHost));
    if (counted == launches_) return;
    throw CaseFailure(Status::wrong_result, fmt::format("{} of {} kernels ran", counted, launches_));
  }

 private:
  unsigned long long* counter_;
  unsigned long long launches_ = 0;
};

void verify_context(const Buffer& memory) {
  TickCounter counter(memory);
  counter.launch_and_wait();
  counter.verify();
}

void create_context(int device) {
  // From CUDA 12, choosing the device creates its context.
  if (const cudaError_t code = cudaSetDevice(device); code != cudaSuccess) throw diagnose_driver(code);
}

void start_step_by_step(const ScenarioInput& input, PhaseLog& log) {
  const int device = input.device;
  int device_count = 0;
  log.time([&] { CUDA_CHECK(cudaGetDeviceCount(&device_count)); });
  log.time([&] { create_context(device); });
  {
    Buffer memory;
    log.time([&] { memory = Buffer::device(startup_allocation_bytes); });
    TickCounter counter(memory);
    log.time([&] { counter.launch_and_wait(); });
    log.time([&] { counter.launch_and_wait(); });
    counter.verify();
  }
  // This ends only this process's context. It is not a reset of the GPU.
  log.time([] { CUDA_CHECK(cudaDeviceReset()); });
  input.with_last_context([&] { log.time([&] { create_context(device); }); });
  verify_context(Buffer::device(startup_allocation_bytes));
}

void start_implicitly(const ScenarioInput& input, PhaseLog& log) {
  Buffer first;
  Buffer second;
  log.time([&] {
    // A bare call can only reach GPU 0. For another, the call that selects it takes the same cost.
    if (input.device != 0) create_context(input.device);
    first = Buffer::device(startup_allocation_bytes);
  });
  log.time([&] { second = Buffer::device(startup_allocation_bytes); });
  verify_context(first);
  verify_context(second);
}

}  // namespace

void PhaseLog::time(const std::function<void()>& step) {
  const double start = seconds_now();
  step();
  seconds_.push_back(seconds_now() - start);
}

std::vector<Scenario> basic_scenarios() {
  return {
      {.name = "step-by-step",
       .run = start_step_by_step,
       .phases =
           {{"driver"}, {"context"}, {"first-malloc"}, {"first-launch"}, {"warm-launch"}, {"reset"}, {"context-again"}},
       .can_stay = true},
      {"implicit", start_implicitly, {{"implicit-first-call"}, {"implicit-second-call"}}}};
}

void time_first_runtime_kernel(int device, PhaseLog& log) {
  Buffer memory;
  std::optional<TickCounter> counter;
  log.time([&] {
    create_context(device);
    memory = Buffer::device(startup_allocation_bytes);
    counter.emplace(memory).launch_and_wait();
  });
  counter->verify();
}

}  // namespace cudaprobe
