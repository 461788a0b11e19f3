#include "probes/launch/plan.hpp"

#include "kernels/launch_patterns.hpp"
#include "probes/launch/params.hpp"

namespace cudaprobe {
namespace {

Case launch_case(const std::string& name, const LaunchParams& params = {}) {
  return {
      make_result("launch", name, to_params(params), name == "syncthreads" ? units::nanoseconds : units::microseconds),
      {.warmup_seconds = 0.02, .sample_seconds = 0.002, .min_seconds = 0.05, .max_seconds = 0.1}};
}

CaseGroup plan_launch_pattern(const std::string& pattern, const DeviceInfo& device) {
  CaseGroup group;
  const auto vary = [&]<class T>(const char* name, std::optional<T> LaunchParams::*member,
                                 const std::vector<T>& values) {
    for (const T& value : values) {
      LaunchParams params;
      params.*member = value;
      if (pattern == name) group.push_back(launch_case(name, params));
    }
  };
  vary("api", &LaunchParams::api, {"runtime", "driver"});
  vary("arguments", &LaunchParams::bytes, {kernels::tick_argument_sizes.begin(), kernels::tick_argument_sizes.end()});
  vary("grid", &LaunchParams::blocks, {1, 1 << 10, 1 << 15, 1 << 20});
  vary("kind", &LaunchParams::kind, {"plain", "cooperative", "cluster"});
  vary("wait", &LaunchParams::on, {"stream", "event", "device"});
  vary("syncthreads", &LaunchParams::threads, {32, 256, 1024});
  for (Case& one : group) {
    const std::string kind = launch_params(one.result).kind.value_or("");
    if ((kind == "cooperative" && device.cooperative_launch != true) ||
        (kind == "cluster" && device.cluster_launch != true)) {
      set_failure(one.result, Status::skipped, "this GPU has no " + kind + " launch");
    }
  }
  return group;
}

}  // namespace

Plan plan_launch() {
  Plan plan;
  for (const char* name : {"enqueue", "round-trip", "back-to-back", "graph-node"}) plan.push_back({launch_case(name)});
  return plan;
}

std::vector<std::string> launch_patterns() { return {"api", "arguments", "grid", "kind", "wait", "syncthreads"}; }

Plan plan_launch_patterns(const std::vector<std::string>& patterns, const DeviceInfo& device) {
  Plan plan;
  for (const std::string& pattern : patterns) plan.push_back(plan_launch_pattern(pattern, device));
  return plan;
}

}  // namespace cudaprobe
