#include "kernels/launch_patterns.hpp"
#include "probes/launch.hpp"

namespace cudaprobe {
namespace {

Case launch_case(const std::string& name, Params params = {}) {
  return {
      make_result("launch", name, std::move(params), name == "syncthreads" ? units::nanoseconds : units::microseconds),
      {.warmup_seconds = 0.02, .sample_seconds = 0.002, .min_seconds = 0.05, .max_seconds = 0.2}};
}

}  // namespace

Plan plan_launch() {
  Plan plan;
  for (const char* name : {"enqueue", "round-trip", "back-to-back", "graph-node"}) plan.push_back({launch_case(name)});
  return plan;
}

std::vector<std::string> launch_patterns() { return {"api", "arguments", "grid", "kind", "wait", "syncthreads"}; }

CaseGroup plan_launch_pattern(const std::string& pattern, const DeviceInfo& device) {
  CaseGroup group;
  const auto vary = [&](const char* name, const char* key, const std::vector<ParamValue>& values) {
    for (const ParamValue& value : values) {
      if (pattern == name) group.push_back(launch_case(name, {{key, value}}));
    }
  };
  vary("api", "api", {"runtime", "driver"});
  vary("arguments", "bytes", {kernels::tick_argument_sizes.begin(), kernels::tick_argument_sizes.end()});
  vary("grid", "blocks", {int64_t{1}, int64_t{1} << 10, int64_t{1} << 15, int64_t{1} << 20});
  vary("kind", "kind", {"plain", "cooperative", "cluster"});
  vary("wait", "on", {"stream", "event", "device"});
  vary("syncthreads", "threads", {int64_t{32}, int64_t{256}, int64_t{1024}});
  for (Case& one : group) {
    const std::string kind = find_param<std::string>(one.result.params, "kind").value_or("");
    if ((kind == "cooperative" && device.cooperative_launch != true) ||
        (kind == "cluster" && device.cluster_launch != true)) {
      set_failure(one.result, Status::skipped, "this GPU has no " + kind + " launch");
    }
  }
  return group;
}

}  // namespace cudaprobe
