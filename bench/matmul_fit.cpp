#include "matmul_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <regex>

#include "base/parse.hpp"
#include "base/text.hpp"
#include "io/files.hpp"

namespace cudaprobe {
namespace {

struct TimedProduct {
  Product product;
  DeviceInfo device;
  std::vector<std::pair<Tiling, double>> seconds;
};

std::vector<TimedProduct> read_timings(const std::filesystem::path& path) {
  const std::regex row(R"re((\w+,[0-9x]+,\d+),([0-9.]+),"(.*)")re");
  std::map<std::string, std::map<std::string, double>> microseconds;
  for (const std::string& line : split(read_file(path, INT32_MAX), "\n")) {
    if (std::smatch fields; std::regex_search(line, fields, row))
      microseconds[fields[1]][fields[3]] = std::stod(fields[2]);
  }
  std::vector<TimedProduct> products;
  for (const auto& [label, by_name] : microseconds) {
    const std::vector<std::string> fields = split(label, ",");
    const Shape size = parse_shape(fields[1]);
    TimedProduct timed{{size.at(0), size.at(1), size.at(2), enum_from_name<kernels::Dtype>(fields[0]).value()}};
    timed.device.compute_capability = "9.0";
    timed.device.sm_count = std::stoi(fields[2]);
    for (const Tiling& tiling : tuned_tilings(timed.product, timed.device)) {
      const auto found = by_name.find(describe_tiling(tiling, timed.product, timed.device));
      if (found != by_name.end()) timed.seconds.emplace_back(tiling, found->second * 1e-6);
    }
    if (!timed.seconds.empty()) products.push_back(std::move(timed));
  }
  if (products.empty()) throw input_error(fmt::format("{} has no timings from --tilings", path.string()));
  return products;
}

// The root mean square of the estimates' relative errors. Only the order within a product matters, so most of their
// common error is forgiven, and fast tilings count the most.
double ranking_error(const std::vector<TimedProduct>& products, const MatmulCosts& costs) {
  constexpr double forgiven_share = 0.99;
  double error = 0;
  for (const auto& [product, device, timings] : products) {
    const double fastest = std::ranges::min(timings, {}, &std::pair<Tiling, double>::second).second;
    double weights = 0;
    double sum = 0;
    double squares = 0;
    for (const auto& [tiling, seconds] : timings) {
      const double weight = std::pow(fastest / seconds, 4);
      const double miss = std::log(estimate_seconds(tiling, product, device, costs) / seconds);
      weights += weight;
      sum += weight * miss;
      squares += weight * miss * miss;
    }
    error += squares / weights - forgiven_share * (sum / weights) * (sum / weights);
  }
  return std::sqrt(error / static_cast<double>(products.size()));
}

// How much longer the best timed tiling on today's shortlist takes than the best of all.
void print_shortlist_losses(const std::vector<TimedProduct>& products) {
  std::vector<double> losses;
  for (const auto& [product, device, timings] : products) {
    const std::vector<Tiling> shortlist = row_tilings("tuned", product, device);
    double listed = std::numeric_limits<double>::infinity();
    double fastest = listed;
    for (const auto& [tiling, seconds] : timings) {
      fastest = std::min(fastest, seconds);
      if (std::ranges::count(shortlist, tiling) > 0) listed = std::min(listed, seconds);
    }
    losses.push_back(100 * (listed / fastest - 1));
  }
  std::ranges::sort(losses);
  fmt::print(stderr, "today's shortlist loses at most {:.1f}% on nine products of ten, and {:.1f}% on the worst\n",
             losses[losses.size() * 9 / 10], losses.back());
}

void list_constants(double& constant, std::vector<double*>& constants) { constants.push_back(&constant); }

void list_constants(Record auto& costs, std::vector<double*>& constants) {
  costs.with_fields([&](auto&... fields) { (list_constants(fields, constants), ...); });
}

}  // namespace

// Coordinate descent, in ever smaller steps.
MatmulCosts fit_matmul_costs(const std::filesystem::path& timings) {
  constexpr double least_gain = 1e-5;
  const std::vector<TimedProduct> products = read_timings(timings);
  MatmulCosts costs = hopper_costs;
  std::vector<double*> constants;
  list_constants(costs, constants);
  double error = ranking_error(products, costs);
  fmt::print(stderr, "{} products; today's error is {:.2f}%\n", products.size(), 100 * error);
  print_shortlist_losses(products);
  const auto gains_by = [&](double& constant, double factor) {
    const double before = std::exchange(constant, constant * factor);
    const double tried = ranking_error(products, costs);
    const bool gains = tried < error - least_gain;
    gains ? error = tried : constant = before;
    return gains;
  };
  for (const double step : {1.3, 1.1, 1.03}) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (double* const constant : constants)
        moved = gains_by(*constant, step) || gains_by(*constant, 1 / step) || moved;
    }
  }
  fmt::print(stderr, "the fitted error is {:.2f}%\n", 100 * error);
  return costs;
}

}  // namespace cudaprobe
