#include "analysis/headlines.hpp"

#include <fmt/format.h>

#include "analysis/ranking.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"

namespace cudaprobe {
namespace {

void add_headlines(const ResultGroup& group, std::vector<Headline>& lines) {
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
  } else if (const auto ranked = fastest_first(group.results); group.probe == "sweep" && !ranked.empty()) {
    add(fmt::format("Kernel {}, block {}", ranked.front()->name, configuration_label(*ranked.front())), ranked.front());
  }
}

}  // namespace

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device) {
  std::vector<Headline> lines;
  for (const ResultGroup& group : group_results(report.results)) {
    if (group.device == device) add_headlines(group, lines);
  }
  return lines;
}

}  // namespace cudaprobe
