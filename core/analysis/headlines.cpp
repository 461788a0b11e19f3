#include "analysis/headlines.hpp"

#include <fmt/format.h>

#include "analysis/memory_levels.hpp"
#include "analysis/ranking.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"

namespace cudaprobe {
namespace {

void add_headlines(const ResultGroup& group, const DeviceInfo* device, std::vector<Headline>& lines) {
  const auto add = [&](std::string label, const Result* result) {
    if (result != nullptr) lines.push_back({std::move(label), result});
  };
  if (group.probe == "init-cost") {
    add("Start-up (a bare first cudaMalloc)", group.measured("implicit-first-call"));
  } else if (group.probe == "memcpy") {
    for (const TransferCurve& curve : transfer_curves(group)) {
      if (curve.largest() == nullptr) continue;
      add(fmt::format("{}, {}{}", direction_title(curve.direction), curve.memory == "device" ? "" : curve.memory + ", ",
                      format_exact_bytes(transfer_bytes(*curve.largest()))),
          curve.largest());
    }
  } else if (group.probe == "launch") {
    add("Launch and wait", group.measured("round-trip"));
    add("Launch in a graph", group.measured("graph-node"));
  } else if (group.probe == "matmul") {
    for (const Result* result : group.results) {
      if (!is_measured(*result) || (result->name != "tuned" && result->name != "cublas")) continue;
      add(fmt::format("Matmul {}, {}", find_param<std::string>(result->params, "dtype").value_or(""), result->name),
          result);
    }
  } else if (group.probe == "memory") {
    add("Shared memory, read", measured_bandwidth(group, "read", "shared"));
    add("L2, read", measured_bandwidth(group, "read", "l2"));
    add("Device memory, triad", measured_bandwidth(group, "triad", "device"));
    // The largest working set, so that the same case stands for it on every GPU of a kind.
    const auto levels = memory_levels(group, device);
    if (!levels.empty() && levels.back().name == "Device memory" && is_measured(*latency_curve(group).back())) {
      add("Device memory, latency", latency_curve(group).back());
    }
  } else if (const auto ranked = fastest_first(group.results); group.probe == "sweep" && !ranked.empty()) {
    add(fmt::format("Kernel {}, block {}", ranked.front()->name, configuration_label(*ranked.front())), ranked.front());
  }
}

}  // namespace

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device) {
  std::vector<Headline> lines;
  for (const ResultGroup& group : group_results(report.results)) {
    if (group.device == device) add_headlines(group, find_device(report, device), lines);
  }
  return lines;
}

}  // namespace cudaprobe
