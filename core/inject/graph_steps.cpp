#include "inject/graph_steps.hpp"

#include <set>

namespace cudaprobe {

std::vector<size_t> topological_order(size_t nodes, const std::vector<std::pair<size_t, size_t>>& edges) {
  std::vector<std::vector<size_t>> dependents(nodes);
  std::vector<size_t> awaited(nodes);
  for (const auto& [from, to] : edges) {
    dependents.at(from).push_back(to);
    ++awaited.at(to);
  }
  std::set<size_t> ready;
  for (size_t node = 0; node < nodes; ++node) {
    if (awaited[node] == 0) ready.insert(node);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const size_t dependent : dependents[order.back()]) {
      if (--awaited[dependent] == 0) ready.insert(dependent);
    }
  }
  return order;
}

void GraphSteps::switch_on(size_t first, size_t end) {
  for (size_t node = 0; node < is_enabled_.size(); ++node) {
    const bool is_wanted = is_enabled_[node] && node >= first && node < end;
    if (is_on_[node] == is_wanted) continue;
    switch_node_(node, is_wanted);
    is_on_[node] = is_wanted;
  }
}

void GraphSteps::run_before(size_t end) {
  if (end <= done_) return;
  switch_on(done_, end);
  launch_();
  done_ = end;
}

}  // namespace cudaprobe
