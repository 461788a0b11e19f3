#include "probes/links/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "probes/links/connection.hpp"
#include "probes/links/pair_outliers.hpp"
#include "probes/links/params.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

// The results of one variant, by GPU and peer.
struct Matrix {
  const PairVariant* variant;
  std::map<std::pair<int64_t, int64_t>, const Result*> results;

  const Result* at(int64_t device, int64_t peer) const {
    const auto found = results.find({device, peer});
    return found == results.end() ? nullptr : found->second;
  }
  std::string title() const { return fmt::format("{} ({})", variant->title, results.begin()->second->unit); }
  bool has_run() const {
    return std::ranges::any_of(results, [](const auto& entry) { return entry.second->status != Status::skipped; });
  }
};

std::vector<Matrix> matrices_in(const Report& report) {
  std::vector<Matrix> matrices;
  for (const PairVariant& variant : pair_variants) {
    Matrix matrix{&variant, {}};
    for (const Result& result : report.results) {
      if (variant_of(result) == &variant) matrix.results[{*result.device, *result.peer}] = &result;
    }
    if (!matrix.results.empty()) matrices.push_back(std::move(matrix));
  }
  return matrices;
}

// Eight columns of five characters and two marks fit in a line of 80. More GPUs go on in further tables.
std::vector<Table> square_tables(const Report& report, const std::function<Cell(int64_t, int64_t)>& cell_for) {
  constexpr size_t most_columns = 8;
  const std::vector<DeviceInfo>& devices = report.devices;
  std::vector<Table> tables;
  for (size_t first = 0; first < devices.size(); first += most_columns) {
    const size_t end = std::min(devices.size(), first + most_columns);
    Table& table = tables.emplace_back(Table{{{"GPU"}}, {}});
    for (size_t column = first; column < end; ++column) {
      table.columns.push_back({fmt::format("{:>5}", devices[column].index)});
    }
    for (const DeviceInfo& device : devices) {
      Row row{{std::to_string(device.index)}};
      for (size_t column = first; column < end; ++column) {
        row.push_back(devices[column].index == device.index ? Cell{} : cell_for(device.index, devices[column].index));
      }
      // A file that was saved for one GPU has only its row.
      const auto has_text = [](const Cell& cell) { return !cell.text.empty(); };
      if (std::any_of(row.begin() + 1, row.end(), has_text)) table.rows.push_back(std::move(row));
    }
  }
  return tables;
}

// What the marks in the tables mean.
std::vector<Note> legend(const std::vector<Table>& tables, const std::vector<std::pair<char, const char*>>& meanings) {
  const std::string marks = marks_in(tables);
  std::vector<std::string> parts;
  for (const auto& [mark, meaning] : meanings) {
    if (marks.find(mark) != std::string::npos) parts.push_back(fmt::format("{} {}.", mark, meaning));
  }
  return parts.empty() ? std::vector<Note>{} : std::vector<Note>{{join(parts, " "), Tone::quiet}};
}

Section connection_section(const Report& report) {
  const Machine machine{report.devices, *report.topology};
  Section section{"Connections"};
  section.tables = square_tables(report, [&](int64_t device, int64_t peer) {
    const PairTopology& pair = machine.pair(device, peer);
    if (pair.device == pair.peer || !std::ranges::any_of(report.results, [&](const Result& result) {
          return result.device == device && is_link(result);
        })) {
      return Cell{};
    }
    const Connection connection = connection_between(machine, device, peer);
    const bool through_host = route_of(connection.name) == Route::host_memory;
    return Cell{connection.label, Tone::plain, through_host ? "h" : pair.native_atomics == true ? "pa" : "p"};
  });
  section.notes =
      legend(section.tables,
             {{'p', "peer access"}, {'a', "native atomics"}, {'h', "no peer access: copies go through the host"}});
  section.notes.push_back(
      {"NV4: four NVLinks. PIX, PXB: one or several PCIe switches. PHB: one host bridge. NODE: "
       "one NUMA node. SYS: across NUMA nodes. ?: unavailable.",
       Tone::quiet});
  return section;
}

bool is_slow(const PairOutliers& outliers, const Result& result) {
  const auto found = outliers.find(&result);
  return found != outliers.end() && found->second.is_slow();
}

Cell matrix_cell(const PairOutliers& outliers, const Result& result) {
  if (result.status == Status::skipped) return unknown_cell();
  if (result.status == Status::wrong_result) return {"wrong", Tone::bad};
  if (result.status == Status::timed_out) return {"hung", Tone::bad};
  if (result.status != Status::ok) return {result.status == Status::crashed ? "crash" : "fail", Tone::bad};
  Cell cell = value_cell(result);
  if (is_slow(outliers, result)) cell = {cell.text, Tone::warning, "<"};
  // There is room for the weightiest mark alone.
  cell.marks = cell.marks.substr(0, 1);
  if (route_of(link_params(result).connection.value_or("")) == Route::host_memory) cell.marks.insert(0, "h");
  return cell;
}

std::vector<Note> explain_figures(const std::vector<Table>& tables, std::vector<const Result*> results,
                                  const Labeller& label) {
  std::vector<Note> notes = legend(tables, {{'h', "through the host"},
                                            {'<', "slow"},
                                            {'!', "above the physical peak"},
                                            {'?', "output unchecked"},
                                            {'~', "the median was not stable"}});
  std::erase_if(results, [](const Result* result) { return result->status == Status::ok; });
  for (Note& note : explain_statuses(results, label)) notes.push_back(std::move(note));
  return notes;
}

std::string describe_peaks(const Matrix& matrix) {
  std::map<double, size_t> peaks;
  for (const auto& [gpus, result] : matrix.results) {
    if (result->peak) ++peaks[*result->peak];
  }
  if (peaks.empty()) return "";
  const std::string lowest = format_number(peaks.begin()->first);
  return peaks.size() == 1 ? fmt::format("The link's peak is {} GB/s each way.", lowest)
                           : fmt::format("The links' peaks are {} to {} GB/s each way.", lowest,
                                         format_number(peaks.rbegin()->first));
}

Section matrix_section(const Report& report, const PairOutliers& outliers, const Matrix& matrix) {
  Section section{matrix.title()};
  if (matrix.has_run()) {
    section.tables = square_tables(report, [&](int64_t device, int64_t peer) {
      const Result* const result = matrix.at(device, peer);
      return result == nullptr ? Cell{} : matrix_cell(outliers, *result);
    });
  }
  std::vector<const Result*> results;
  results.reserve(matrix.results.size());
  for (const auto& [gpus, result] : matrix.results) results.push_back(result);
  section.notes = explain_figures(
      section.tables, results, [](const Result& result) { return fmt::format("{}>{}", *result.device, *result.peer); });
  if (const std::string peaks = describe_peaks(matrix); matrix.variant == &plain_write && !peaks.empty()) {
    section.notes.insert(section.notes.begin(), {peaks, Tone::quiet});
  }
  return section;
}

Section host_section(const Report& report) {
  Table table{{{"GPU"}}, {}};
  std::vector<const Result*> shown;
  std::map<int64_t, Row> rows;
  for (const auto& [name, header] : {std::pair<std::string, std::string>{"h2d", "To GPU"}, {"d2h", "To host"}}) {
    const auto any_named = [&](const std::string& wanted) {
      return std::ranges::any_of(report.results, [&](const Result& one) { return is_link(one) && one.name == wanted; });
    };
    if (!any_named(name)) continue;
    const bool has_together = any_named(name + together_suffix);
    table.columns.insert(table.columns.end(), {{header}, {"Of peak"}});
    if (has_together) table.columns.insert(table.columns.end(), {{"Together"}, {"Kept"}});
    for (const DeviceInfo& device : report.devices) {
      const Result* const alone = find_link_result(report, name, device.index);
      const Result* const together = find_link_result(report, name + together_suffix, device.index);
      if (alone == nullptr) continue;
      Row& row = rows.try_emplace(device.index, Row{{std::to_string(device.index)}}).first->second;
      row.resize(table.columns.size() - (has_together ? 4 : 2));
      row.insert(row.end(), {matrix_cell({}, *alone), percent_cell(alone->share_of_peak, 0)});
      shown.push_back(alone);
      if (together == nullptr) continue;
      row.insert(row.end(), {matrix_cell({}, *together),
                             percent_cell(is_measured(*alone) ? relative_speed(*together, alone) : std::nullopt, 0)});
      shown.push_back(together);
    }
  }
  for (auto& [index, row] : rows) table.rows.push_back(std::move(row));
  Section section{"Copies with the host (GB/s)", {}, {table}};
  section.notes = explain_figures(section.tables, shown, [](const Result& result) {
    return fmt::format("{} on GPU {}", result.name, *result.device);
  });
  if (std::ranges::any_of(shown, [](const Result* result) { return is_together(*result); })) {
    section.notes.push_back(
        {"Together: while every other GPU copies too. Kept: that over its rate alone.", Tone::quiet});
  }
  return section;
}

// links_sections shows the figures, for all GPUs at once.
std::vector<Topic> links_tables(const Report& report, const ResultGroup& group, bool all) {
  const auto is_shown = [](const Result* result) {
    return variant_of(*result) != nullptr || result->name.starts_with("h2d") || result->name.starts_with("d2h");
  };
  if (report.topology && !all && std::ranges::all_of(group.results, is_shown)) return {};
  return plain_tables(report, group, all);
}

std::vector<Headline> links_headlines(const Report& /*report*/, const ResultGroup& group) {
  std::vector<const Result*> writes = group.results;
  std::erase_if(writes, [](const Result* result) { return variant_of(*result) != &plain_write; });
  const std::vector<const Result*> measured = fastest_first(writes);
  // The slowest of some is not the slowest.
  if (measured.empty() || measured.size() < writes.size()) return {};
  return {{"Slowest copy to a peer", measured.back(), fmt::format("to GPU {}", *measured.back()->peer), "peer",
           "links/slowest-write"}};
}

Chart heat_map(const Report& report, const PairOutliers& outliers, const Matrix& matrix) {
  std::vector<const Result*> results;
  results.reserve(matrix.results.size());
  for (const auto& [gpus, result] : matrix.results) results.push_back(result);
  results = fastest_first(results);
  HeatMap map;
  for (const DeviceInfo& device : report.devices) {
    map.rows.push_back(std::to_string(device.index));
    map.columns.push_back(map.rows.back());
    std::vector<HeatCell>& row = map.cells.emplace_back();
    for (const DeviceInfo& peer : report.devices) {
      HeatCell& cell = row.emplace_back();
      const Result* const result = matrix.at(device.index, peer.index);
      if (result == nullptr) continue;
      const Cell figure = matrix_cell(outliers, *result);
      cell = {figure.text + figure.marks,
              fmt::format("GPU {}, {}: {}", device.index, result_label(*result),
                          is_measured(*result) ? marked_value(*result) : result->reason.value_or("no figure")),
              results.empty() ? std::nullopt : relative_speed(*result, results.front()),
              is_failure(result->status) || is_slow(outliers, *result)};
    }
  }
  return {matrix.title(), map,
          trim(report.file + (report.file.empty() ? "" : ". ") +
               "Stronger green is faster. Red is slow (<) or broken, and h is through the host.")};
}

void links_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results) {
    if (!result->peer) add_titled_bar(charts, "Copies with the host", result_label(*result), run, *result);
  }
  if (!leads_links(*run.report, group)) return;
  const PairOutliers outliers = find_pair_outliers(*run.report);
  for (const Matrix& matrix : matrices_in(*run.report)) {
    if (matrix.has_run()) charts.push_back(heat_map(*run.report, outliers, matrix));
  }
}

// A warning names a slow link better than a rate does.
std::optional<Note> links_answer(const Report& report) {
  if (count_findings(report, Severity::warning) > 0) return std::nullopt;
  const bool has_pairs =
      std::ranges::any_of(report.results, [](const Result& result) { return result.peer.has_value(); });
  std::vector<double> rates;
  for (const Result& result : report.results) {
    const bool counts = has_pairs ? variant_of(result) == &plain_write : !is_together(result);
    if (counts && is_measured(result)) rates.push_back(*result.value);
  }
  if (rates.empty()) return std::nullopt;
  const std::string least = format_number(std::ranges::min(rates));
  const std::string most = format_number(std::ranges::max(rates));
  const std::string range = least == most ? least : least + " to " + most;
  return Note{has_pairs ? fmt::format("Copies between the GPUs run at {} GB/s.", range)
                        : fmt::format("No pair of GPUs was measured. Copies with the host run at {} GB/s.", range)};
}

}  // namespace

bool leads_links(const Report& report, const ResultGroup& group) {
  return &*std::ranges::find_if(report.results, is_link) == group.results.front();
}

Document links_sections(const Report& report) {
  Document document{topology_section(report)};
  if (!report.topology->pairs.empty()) document.push_back(connection_section(report));
  if (std::ranges::any_of(report.results, is_link)) document.push_back(host_section(report));
  const PairOutliers outliers = find_pair_outliers(report);
  for (const Matrix& matrix : matrices_in(report)) document.push_back(matrix_section(report, outliers, matrix));
  return document;
}

ProbeView links_view() {
  return {.tables = links_tables,
          .headlines = links_headlines,
          .plots = links_plots,
          .roofline = nothing,
          .answer = links_answer};
}

}  // namespace cudaprobe
