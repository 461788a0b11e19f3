#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

Cell rate_at(const TransferCurve& curve, int64_t bytes) {
  for (const Result* point : curve.points) {
    if (transfer_bytes(*point) == bytes) return value_cell(*point);
  }
  return {};
}

Cell best_share_of_peak(const TransferCurve& curve) {
  std::optional<double> best;
  for (const Result* point : curve.points) best = std::max(best, point->share_of_peak);
  return percent_cell(best);
}

Cell latency_at(const TransferCurve& curve, int64_t bytes) {
  const Result* const point = curve.smallest();
  const bool known = point != nullptr && transfer_bytes(*point) == bytes && point->latency_seconds;
  return known ? Cell{format_seconds(*point->latency_seconds)} : unknown_cell();
}

Cell half_rate_size(const TransferCurve& curve) {
  const auto bytes = curve.half_rate_bytes();
  return bytes ? Cell{format_bytes(*bytes)} : unknown_cell();
}

Section direction_section(const std::vector<TransferCurve>& curves) {
  Table table{{{"Size", Align::left}}, {}};
  std::set<int64_t> sizes;
  std::vector<const Result*> results;
  std::optional<double> peak;
  for (const TransferCurve& curve : curves) {
    table.columns.push_back({curve.memory});
    for (const Result* point : curve.points) {
      sizes.insert(transfer_bytes(*point));
      results.push_back(point);
      peak = std::max(peak, point->peak);
    }
  }
  const auto add_row = [&](Cell label, const std::function<Cell(const TransferCurve&)>& cell) {
    Row& row = table.rows.emplace_back(Row{std::move(label)});
    std::transform(curves.begin(), curves.end(), std::back_inserter(row), cell);
  };
  for (const int64_t bytes : sizes) {
    add_row({format_exact_bytes(bytes)}, [&](const TransferCurve& curve) { return rate_at(curve, bytes); });
  }
  add_row({"Best, of peak", Tone::quiet}, best_share_of_peak);
  add_row({"Latency at " + format_exact_bytes(*sizes.begin()), Tone::quiet},
          [&](const TransferCurve& curve) { return latency_at(curve, *sizes.begin()); });
  // Between fewer sizes, the interpolation would be a guess.
  constexpr size_t fewest_for_half_rate = 4;
  if (sizes.size() >= fewest_for_half_rate) add_row({"Half of best near", Tone::quiet}, half_rate_size);

  const std::string& direction = curves.front().direction;
  const bool within_device = direction == "d2d";
  std::string title = direction_title(direction) + (within_device ? ", GB/s read plus written" : ", GB/s");
  if (peak) title += fmt::format(" ({} peak {})", within_device ? "memory" : "link", format_number(*peak));
  return {title, {}, {table}, footnotes(results, [](const Result& result) {
            return fmt::format("{} {}", find_param<std::string>(result.params, "memory").value_or(""),
                               format_exact_bytes(transfer_bytes(result)));
          })};
}

}  // namespace

std::vector<Section> memcpy_sections(const ResultGroup& group) {
  std::vector<Section> sections;
  for (std::vector<TransferCurve> left = transfer_curves(group); !left.empty();) {
    const auto others = std::stable_partition(
        left.begin(), left.end(),
        [direction = left.front().direction](const TransferCurve& curve) { return curve.direction == direction; });
    // More columns would not fit in 80 characters.
    const auto end = left.begin() + std::min<ptrdiff_t>(4, others - left.begin());
    sections.push_back(direction_section({left.begin(), end}));
    left.erase(left.begin(), end);
  }
  const auto placed = std::find_if(group.results.begin(), group.results.end(),
                                   [](const Result* result) { return result->method.host_buffers.has_value(); });
  if (placed != group.results.end() && !sections.empty()) {
    sections.front().lead.push_back(
        {fmt::format("Host buffers are {}.", *(*placed)->method.host_buffers), Tone::quiet});
  }
  return sections;
}

}  // namespace cudaprobe
