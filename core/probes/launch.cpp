#include "probes/launch.hpp"

#include <fmt/format.h>

#include "kernels/tick.hpp"

namespace cudaprobe {
namespace {

// Launches in a chain. Few enough that the stream's queue never fills and blocks the host.
constexpr int64_t chain_length = 256;

enum class LaunchPattern { enqueue, round_trip, back_to_back, graph_node };
constexpr std::array<std::string_view, 4> enum_names(LaunchPattern /*tag*/) {
  return {"enqueue", "round-trip", "back-to-back", "graph-node"};
}

// Every kernel adds 1 to a counter, which proves that each timed launch ran.
class Launches : public GpuWorkload {
 public:
  Launches(Gpu& gpu, LaunchPattern pattern)
      : GpuWorkload(gpu), pattern_(pattern), enqueue_stopwatch_(gpu.stream(), HostStopwatch::Until::enqueued) {
    if (pattern == LaunchPattern::graph_node) capture_chain();
  }

  void poison() override {
    CUDA_CHECK(cudaMemsetAsync(counter_.data(), 0, counter_.bytes(), gpu().stream()));
    expected_ = 0;
  }

  void run() override {
    if (pattern_ == LaunchPattern::graph_node) {
      CUDA_CHECK(cudaGraphLaunch(chain_.get(), gpu().stream()));
    } else {
      gpu().enqueue(tick_);
    }
    if (pattern_ == LaunchPattern::round_trip) gpu().synchronize();
    expected_ += batching().operations_per_run;
  }

  Check verify() override {
    int64_t counted = 0;
    gpu().copy(&counted, counter_.data(), sizeof(counted));
    return counted == expected_ ? Check::passed()
                                : Check::failed(fmt::format("{} of {} kernels ran", counted, expected_));
  }

  OutputBytes output() const override { return OutputBytes::of(counter_); }
  Stopwatch& stopwatch() override {
    return pattern_ == LaunchPattern::enqueue ? enqueue_stopwatch_ : gpu().host_stopwatch();
  }
  Batching batching() const override {
    constexpr int64_t graph_launches = 8;
    return pattern_ == LaunchPattern::graph_node ? Batching{graph_launches, chain_length} : Batching{chain_length};
  }

 private:
  void capture_chain() {
    CUDA_CHECK(cudaStreamBeginCapture(gpu().stream(), cudaStreamCaptureModeThreadLocal));
    for (int64_t node = 0; node < chain_length; ++node) gpu().enqueue(tick_);
    cudaGraph_t captured = nullptr;
    CUDA_CHECK(cudaStreamEndCapture(gpu().stream(), &captured));
    const Graph graph(captured);
    cudaGraphExec_t executable = nullptr;
    CUDA_CHECK(cudaGraphInstantiate(&executable, graph.get(), 0));
    chain_.reset(executable);
  }

  LaunchPattern pattern_;
  HostStopwatch enqueue_stopwatch_;
  Buffer counter_ = Buffer::device(sizeof(unsigned long long));
  kernels::Launch tick_ = kernels::tick(counter_.data<unsigned long long>());
  GraphExec chain_;
  int64_t expected_ = 0;
};

}  // namespace

Plan plan_launch() {
  const Budget budget{.warmup_seconds = 0.02, .sample_seconds = 0.002, .min_seconds = 0.05, .max_seconds = 0.2};
  Plan plan;
  for (const std::string_view name : enum_names(LaunchPattern{})) {
    plan.push_back({{make_result("launch", std::string(name), {}, units::microseconds), budget}});
  }
  return plan;
}

std::unique_ptr<GpuWorkload> make_launch_workload(Gpu& gpu, const Result& planned) {
  return std::make_unique<Launches>(gpu, enum_from_name<LaunchPattern>(planned.name).value());
}

}  // namespace cudaprobe
