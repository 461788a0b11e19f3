#include "probes/memcpy/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "model/labels.hpp"
#include "probes/memcpy/params.hpp"
#include "probes/memcpy/plan.hpp"
#include "probes/memcpy/transfer_curve.hpp"
#include "probes/pattern_parts.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

Cell rate_at(const TransferCurve& curve, int64_t bytes) {
  for (const Result* point : curve.points) {
    if (transfer_bytes(*point) == bytes) return value_cell(*point);
  }
  return {};
}

// The host's own copying or its page faults limit the others, so a low share of the link's peak is no fault in them.
bool is_bound_by_link(const Result& result) {
  const std::string memory = memcpy_params(result).memory.value_or("");
  return memory != "pageable" && memory != "staged" && !memory.starts_with("managed");
}

Cell best_share_of_peak(const TransferCurve& curve) {
  std::optional<double> best;
  for (const Result* point : curve.points) {
    if (is_bound_by_link(*point)) best = std::max(best, point->share_of_peak);
  }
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
  return {title, {}, {table}, explain_statuses(results, [](const Result& result) {
            return fmt::format("{} {}", memcpy_params(result).memory.value_or(""),
                               format_exact_bytes(transfer_bytes(result)));
          })};
}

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

// By the kind's first appearance in the report, so that it is the same in every chart.
Pen memory_pen(const Report& report, const std::string& memory) {
  std::set<std::string> earlier;
  for (const Result& result : report.results) {
    const auto kind = is_copy(result) ? memcpy_params(result).memory : std::nullopt;
    if (kind == memory) break;
    if (kind) earlier.insert(*kind);
  }
  return {earlier.size()};
}

// One run has a line for each kind of memory. Several have a chart for each kind, and a line for each run.
void plot_transfer(const PlottedRun& run, const Result& result, std::vector<Chart>& charts) {
  if (!is_measured(result)) return;
  const std::string memory = memcpy_params(result).memory.value_or("");
  const bool overlaid = !run.label.empty();
  const bool within_device = result.name == "d2d";
  XyPlot& plot = plot_titled(charts, direction_title(result.name) + (overlaid && !within_device ? ", " + memory : ""),
                             XyPlot{{"Transfer size", Scale::log2, format_bytes},
                                    {result.unit + (within_device ? ", read plus written" : "")}});
  const int64_t bytes = transfer_bytes(result);
  add_point(plot, overlaid ? run.label : memory, overlaid ? run.pen : memory_pen(*run.report, memory),
            {static_cast<double>(bytes), *result.value,
             tooltip_for(run, memory + " " + format_exact_bytes(bytes), marked_value(result))});
  add_peak(plot.horizontal_guides, result);
}

std::string copy_pattern_title(const std::string& name) {
  static const std::map<std::string, std::string> titles{
      {"small-copies", "Many small copies to the device"},
      {"pitched", "Pitched copies; extents are row bytes x rows x slices"},
      {"symbol", "Copying 4 KiB to or from a symbol, and waiting"},
      {"overlap", "Overlap of copy and compute"},
      {"allocation", "Allocating and freeing"},
      {"opengl", "Handing a buffer from CUDA to OpenGL"}};
  return titles.contains(name) ? titles.at(name) : name;
}

Section copy_pattern_section(const ResultGroup& pattern) {
  const std::string& name = pattern.results.front()->name;
  Section section = pattern_section(copy_pattern_title(name), pattern);
  if (name != "overlap") return section;
  Table& table = section.tables.front();
  table.columns.push_back({"Ideal"});
  for (size_t i = 0; i < table.rows.size(); ++i) {
    if (const auto ideal = ideal_overlap_ms(pattern, *pattern.results[i]))
      table.rows[i].push_back({format_number(*ideal)});
  }
  return section;
}

std::vector<Topic> memcpy_tables(const Report& /*report*/, const ResultGroup& group, bool all) {
  const auto [rows, patterns] = split_patterns(group, is_copy_pattern);
  std::vector<Topic> topics{topic_with_detail(rows, memcpy_sections(rows), all, is_bound_by_link)};
  // Ceilings are for the gate.
  topics.front().lists_metrics = all;
  for (const ResultGroup& pattern : patterns) topics.push_back({pattern, {copy_pattern_section(pattern)}});
  return topics;
}

std::vector<Headline> memcpy_headlines(const Report& /*report*/, const ResultGroup& group) {
  std::vector<Headline> lines;
  for (const TransferCurve& curve : transfer_curves(group)) {
    if (curve.largest() == nullptr) continue;
    lines.push_back({result_label(*curve.largest()), curve.largest()});
    lines.back().shows_peak = is_bound_by_link(*curve.largest());
    if (curve.memory == "pinned" && (curve.direction == "h2d" || curve.direction == "d2h"))
      lines.back().column = curve.direction == "h2d" ? "to GPU" : "to host";
  }
  return lines;
}

void memcpy_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results) {
    if (is_copy_pattern(*result)) {
      add_titled_bar(charts, copy_pattern_title(result->name), result_label(*result), run, *result);
    } else {
      plot_transfer(run, *result, charts);
    }
  }
}

}  // namespace

ProbeView memcpy_view() {
  return {.tables = memcpy_tables, .headlines = memcpy_headlines, .plots = memcpy_plots, .roofline = nothing};
}

}  // namespace cudaprobe
