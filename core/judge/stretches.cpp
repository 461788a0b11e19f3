#include "judge/stretches.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cudaprobe {

// Optimal partitioning: the best fit of each prefix is its last stretch and the best fit of what precedes that.
std::vector<Stretch> fit_stretches(const std::vector<double>& values, double scatter) {
  // A shorter slope could stand in for a step.
  constexpr size_t shortest_slope = 4;
  const double parameter_cost = 2 * std::log(static_cast<double>(values.size())) * scatter * scatter;
  std::vector<double> cost(values.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<Stretch> last(values.size() + 1);
  cost[0] = 0;
  for (size_t end = 2; end <= values.size(); ++end) {
    double sum = 0;
    double squares = 0;
    double moment = 0;  // about the stretch's first index
    for (size_t count = 1; count <= end; ++count) {
      const size_t first = end - count;
      moment += sum;
      sum += values[first];
      squares += values[first] * values[first];
      if (count < 2) continue;
      const auto length = static_cast<double>(count);
      const double covariance = moment - sum * (length - 1) / 2;
      const double slope = covariance / (length * (length * length - 1) / 12);
      const double slope_gain = count < shortest_slope ? 0 : std::max(0.0, slope * covariance - parameter_cost);
      const double total = cost[first] + 2 * parameter_cost + squares - sum * sum / length - slope_gain;
      if (total >= cost[end]) continue;
      cost[end] = total;
      last[end] = {first, count, sum / length, slope_gain > 0 ? slope : 0};
    }
  }
  std::vector<Stretch> stretches;
  for (size_t end = values.size(); end > 0; end = last[end].first) stretches.push_back(last[end]);
  std::ranges::reverse(stretches);
  return stretches;
}

}  // namespace cudaprobe
