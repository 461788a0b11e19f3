#include "render/html/page_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "model/labels.hpp"
#include "render/fleet_sections.hpp"

namespace cudaprobe {
namespace {

struct Node {
  std::string host;
  std::vector<const FleetMember*> gpus;
  std::string failure;  // the code of one that is about none of those

  // The least is the most urgent.
  double urgency() const {
    double least = failure.empty() ? 1 : 0;
    for (const FleetMember* gpu : gpus) least = std::min(least, gpu->has_failed ? 0 : gpu->speed.value_or(1));
    return least;
  }
};

HeatCell member_cell(const FleetMember& gpu) {
  std::string tooltip = describe_origin({gpu.host, gpu.rank, gpu.device});
  if (gpu.has_failed) tooltip += ", failed";
  if (!gpu.speed) return {gpu.has_failed ? "fail" : "-", tooltip, std::nullopt, gpu.has_failed};
  tooltip += fmt::format(": {} of the median in {}", format_percent(*gpu.speed), label_of(gpu.slowest.value_or("")));
  constexpr double palest_speed = 0.9;
  return {gpu.has_failed && !gpu.is_outlier ? "fail" : fmt::format("{:.0f}", *gpu.speed * 100), tooltip,
          (*gpu.speed - palest_speed) / (1 - palest_speed), gpu.has_failed || gpu.is_outlier};
}

// A GPU's column is its index, so that a missing one leaves a gap. Where a launcher shows each rank one GPU, they all
// have index 0, and go by rank.
std::vector<HeatCell> node_cells(Node node) {
  constexpr int64_t most_columns = 72;
  std::ranges::sort(node.gpus, {}, [](const FleetMember* gpu) { return std::pair(gpu->device, gpu->rank); });
  std::vector<HeatCell> cells;
  for (const FleetMember* gpu : node.gpus) {
    cells.resize(std::max(std::ssize(cells), std::clamp<int64_t>(gpu->device.value_or(0), 0, most_columns)));
    cells.push_back(member_cell(*gpu));
  }
  if (!node.failure.empty()) cells.push_back({"fail", node.host + ": " + node.failure, std::nullopt, true});
  return cells;
}

}  // namespace

std::optional<Chart> plot_nodes(const Fleet& fleet) {
  std::map<std::string, Node> by_host;
  // A host that has no GPU to show still has its row.
  for (const FleetFailure& failure : fleet.failed) {
    if (!failure.origin || failure.origin->device || !failure.origin->host) continue;
    by_host.try_emplace(*failure.origin->host, Node{.failure = failure.code});
  }
  if (by_host.empty() && std::ranges::none_of(fleet.groups, &FleetGroup::judged)) return std::nullopt;
  for (const FleetGroup& group : fleet.groups) {
    for (const FleetMember& gpu : group.members) by_host[gpu.host.value_or("unknown")].gpus.push_back(&gpu);
  }
  std::vector<Node> nodes;
  nodes.reserve(by_host.size());
  for (auto& [host, node] : by_host) nodes.push_back({host, std::move(node.gpus), node.failure});
  // Which hosts they are is known only from --expect-hosts.
  if (has_unplaced_shortfall(fleet)) {
    nodes.push_back({fmt::format("{} missing", fleet.shortfall), {}, no_report_code});
  }
  if (nodes.empty()) return std::nullopt;
  std::string note = "Each GPU's worst figure, in percent of its model's median. Red is an outlier or a failure.";
  constexpr size_t most_nodes = 64;
  if (nodes.size() > most_nodes) {
    note += fmt::format(" These are the worst {} of {} nodes.", most_nodes, nodes.size());
    std::ranges::stable_sort(nodes, {}, &Node::urgency);
    nodes.resize(most_nodes);
  }
  HeatMap map;
  for (const Node& node : nodes) {
    map.rows.push_back(node.host);
    const size_t width = map.cells.emplace_back(node_cells(node)).size();
    while (map.columns.size() < width) map.columns.push_back(std::to_string(map.columns.size()));
  }
  for (size_t row = 0; row < nodes.size(); ++row) {
    if (nodes[row].gpus.empty()) map.cells[row].resize(map.columns.size(), HeatCell(map.cells[row].front()));
  }
  return Chart{"Nodes by GPUs", map, note};
}

std::vector<Chart> plot_distributions(const Fleet& fleet) {
  std::vector<Chart> charts;
  for (const FleetGroup& group : fleet.groups) {
    for (const FleetFigure& figure : group.figures) {
      const std::set<int64_t> outliers(figure.outliers.begin(), figure.outliers.end());
      Histogram plot{.median = figure.median};
      for (int64_t gpu = 0; gpu < std::ssize(figure.values); ++gpu) {
        if (const auto value = figure.values[gpu])
          (outliers.contains(gpu) ? plot.outliers : plot.values).push_back(*value);
      }
      charts.push_back(
          {fmt::format("{} ({})", figure.label, figure.unit), plot, fleet.groups.size() > 1 ? group.model : ""});
    }
  }
  std::ranges::stable_partition(charts,
                                [](const Chart& chart) { return !std::get<Histogram>(chart.plot).outliers.empty(); });
  return charts;
}

}  // namespace cudaprobe
