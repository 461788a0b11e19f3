// Runs one launch of a graph in pieces, by switching its nodes off and on. Every node runs once, in the program's own
// executable graph, so the program's results are those of its whole launch.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace cudaprobe {

// Each node after those that it depends on, and otherwise by its number. An edge goes from a node to its dependent.
std::vector<size_t> topological_order(size_t nodes, const std::vector<std::pair<size_t, size_t>>& edges);

// Nodes are numbered in a topological order.
class GraphSteps {
 public:
  // Each throws if it has done nothing.
  using SwitchNode = std::function<void(size_t node, bool is_on)>;
  using Launch = std::function<void()>;

  // `is_enabled` is as the program left it. The other nodes are never touched.
  GraphSteps(std::vector<bool> is_enabled, SwitchNode switch_node, Launch launch)
      : is_enabled_(std::move(is_enabled)), switch_node_(std::move(switch_node)), launch_(std::move(launch)) {}

  // Launches the nodes before `end` that have not run.
  void run_before(size_t end);
  // Leaves on just the nodes that have not run, for the program's own launch.
  void leave_the_rest() { switch_on(done_, is_enabled_.size()); }
  // After that launch.
  void restore() { switch_on(0, is_enabled_.size()); }

 private:
  void switch_on(size_t first, size_t end);

  std::vector<bool> is_enabled_;
  std::vector<bool> is_on_ = is_enabled_;
  SwitchNode switch_node_;
  Launch launch_;
  size_t done_ = 0;
};

}  // namespace cudaprobe
