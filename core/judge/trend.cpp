#include "judge/trend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/tolerances.hpp"
#include "model/statistics.hpp"

namespace cudaprobe {
namespace {

// Running medians of three, with Tukey's rule for the first. They drop a lone bad run, and keep steps and slopes.
std::vector<double> without_spikes(const std::vector<double>& values) {
  std::vector<double> smooth = values;
  const size_t last = values.size() - 1;
  for (size_t i = 1; i < last; ++i) smooth[i] = median({values[i - 1], values[i], values[i + 1]});
  smooth[0] = median({values[0], smooth[1], 3 * smooth[1] - 2 * smooth[2]});
  smooth[last] = median({values[last], smooth[last - 1], 3 * smooth[last - 1] - 2 * smooth[last - 2]});
  return smooth;
}

// Level until run `began`, and from there either another level or a straight line.
struct TrendFit {
  bool is_step = true;
  size_t began = 1;
  double slope = 0;
  double explained = 0;

  double rise_at(size_t run) const {
    return run < began ? 0 : slope * (is_step ? 1 : static_cast<double>(run - began + 1));
  }
};

// By least squares, over both shapes and every start.
TrendFit fit_trend(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  TrendFit best;
  double step_product = 0;
  double line_product = 0;
  for (size_t began = values.size() - 1; began > 0; --began) {
    step_product += values[began] - mean;
    line_product += step_product;
    const auto after = static_cast<double>(values.size() - began);
    const auto consider = [&](bool is_step, double product, double sum, double squares) {
      const double slope = product / (squares - sum * sum / count);
      if (slope * product > best.explained) best = {is_step, began, slope, slope * product};
    };
    consider(true, step_product, after, after);
    consider(false, line_product, after * (after + 1) / 2, after * (after + 1) * (2 * after + 1) / 6);
  }
  return best;
}

}  // namespace

std::optional<Decline> find_decline(const std::vector<double>& values, Better better, double tolerance) {
  if (values.size() < fewest_runs_of_a_history) return std::nullopt;
  // In logarithms, where a steady loss of 1% a run is a straight line.
  std::vector<double> logs(values.size());
  std::ranges::transform(values, logs.begin(), [](double value) { return std::log(value); });
  const TrendFit fit = fit_trend(without_spikes(logs));
  // One run is no ground for a level.
  if (values.size() - fit.began < 2 || (fit.is_step && fit.began < 2)) return std::nullopt;

  // Enough runs show their own scatter, so a tolerance that allows for the noisiest host is not needed.
  constexpr size_t fewest_to_show_scatter = 10;
  constexpr double scatters_of_a_change = 4;
  for (size_t run = 0; run < logs.size(); ++run) logs[run] -= fit.rise_at(run);
  const double least = values.size() < fewest_to_show_scatter ? tolerance : std::min(tolerance, other_kind.same_gpu);
  const auto split = values.begin() + static_cast<ptrdiff_t>(fit.began);
  const double before = median({values.begin(), split});
  const auto is_worse = [&](double value) {
    return is_beyond(worsening(before, value, better), least) &&
           std::abs(std::log(value / before)) > scatters_of_a_change * robust_deviation(logs);
  };
  const Decline decline{fit.is_step, fit.began, before, fit.is_step ? median({split, values.end()}) : values.back()};
  // It must still be there in two of the last three runs.
  if (!is_worse(decline.after) || !is_worse(median({values.end() - 3, values.end()}))) return std::nullopt;
  return decline;
}

}  // namespace cudaprobe
