#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

struct ShownGpu {
  const Report* report;
  const DeviceInfo* device;
  std::string label;
  std::vector<Headline> figures;
  std::vector<const Outlier*> outliers;  // the worst first
  bool is_incomplete = false;
};

std::vector<ShownGpu> gather_gpus(const std::vector<const Report*>& reports, const Fleet& survey, const Views& views) {
  std::vector<ShownGpu> gpus;
  for (const Report* report : reports) {
    for (const DeviceInfo& device : report->devices) {
      if (is_only_a_peer(*report, device)) continue;
      std::string label = std::to_string(device.index);
      if (reports.size() > 1) {
        const std::string name = std::filesystem::path(report->file).stem();
        label = report->devices.size() > 1 ? fmt::format("{} {}", name, label) : name;
      }
      ShownGpu& gpu = gpus.emplace_back(ShownGpu{report, &device, label, headlines(*report, device.index, views)});
      const auto is_this_gpu = [&](const Origin& origin) {
        return origin.file == report->file && origin.device == device.index && origin.uuid == device.uuid;
      };
      for (const Outlier& outlier : survey.outliers) {
        if (is_this_gpu(outlier.origin.value())) gpu.outliers.push_back(&outlier);
      }
      gpu.is_incomplete = std::ranges::any_of(survey.failed, [&](const FleetFailure& failure) {
        return failure.code == incomplete_code && is_this_gpu(failure.origin.value());
      });
    }
  }
  return gpus;
}

Cell figure_cell(const ShownGpu& gpu, const Headline& column) {
  const auto own = std::ranges::find(gpu.figures, column.key(), &Headline::key);
  if (own == gpu.figures.end()) return unknown_cell();
  const Cell cell = value_cell(*own->result);
  const bool is_slow = std::ranges::count(gpu.outliers, own->result->id, &Outlier::id) > 0;
  return is_slow ? Cell{cell.text, Tone::bad, "<"} : cell;
}

Cell standing_cell(const ShownGpu& gpu) {
  Severity gravest = Severity::info;
  for (const Finding& finding : gpu.report->findings) {
    if (finding.device == gpu.device->index) gravest = std::max(gravest, finding.severity);
  }
  std::optional<Normality> standing;
  for (const Result& result : gpu.report->results) {
    if (result.device != gpu.device->index) continue;
    if (is_failure(result.status)) gravest = Severity::error;
    if (result.expectation) standing = std::max(standing, std::optional(result.expectation->standing));
  }
  if (gravest == Severity::error) return {"failed", Tone::bad};
  if (!gpu.outliers.empty()) return {"slow", Tone::bad};
  if (gpu.is_incomplete) return {"partial", Tone::warning};
  if (standing == Normality::low) return {"low", Tone::warning};
  if (gravest == Severity::warning) return {"warning", Tone::warning};
  return standing ? Cell{"normal", Tone::good} : Cell{};
}

const std::string& header_of(const Headline& line) { return line.column.empty() ? line.label : line.column; }

// Where GPUs differ in what a header stands for, such as the size of a copy, it is what most of them measured.
std::vector<const Headline*> choose_columns(const std::vector<ShownGpu>& gpus) {
  std::vector<const Headline*> lines;
  std::map<std::string, size_t> gpus_with;
  for (const ShownGpu& gpu : gpus) {
    for (const Headline& line : gpu.figures) {
      if (gpus_with[line.key()]++ == 0) lines.push_back(&line);
    }
  }
  const auto is_minor = [](const Headline* line) { return line->column.empty(); };
  if (!std::ranges::all_of(lines, is_minor)) std::erase_if(lines, is_minor);
  constexpr size_t most_columns = 8;
  std::vector<const Headline*> columns;
  for (const Headline* line : lines) {
    const auto same = std::ranges::find(columns, header_of(*line), [](const Headline* one) { return header_of(*one); });
    if (same == columns.end()) {
      if (columns.size() < most_columns) columns.push_back(line);
    } else if (gpus_with[line->key()] > gpus_with[(*same)->key()]) {
      *same = line;
    }
  }
  return columns;
}

Table overview_table(const std::vector<ShownGpu>& gpus) {
  const std::vector<const Headline*> columns = choose_columns(gpus);
  Table table{{{"GPU", Align::left}}, {Row(1)}};
  for (const Headline* column : columns) {
    table.columns.push_back({header_of(*column)});
    table.rows.front().push_back({column->result->unit, Tone::quiet});
  }
  if (columns.empty()) table.rows.clear();
  table.columns.push_back({"", Align::left});
  for (const ShownGpu& gpu : gpus) {
    Row& row = table.rows.emplace_back(Row{{gpu.label}});
    for (const Headline* column : columns) row.push_back(figure_cell(gpu, *column));
    row.push_back(standing_cell(gpu));
  }
  return table;
}

Note slow_gpu_note(const ShownGpu& gpu) {
  const Outlier& worst = *gpu.outliers.front();
  const auto explained = std::ranges::find_if(gpu.outliers, [](const Outlier* one) { return one->cause.has_value(); });
  const std::string cause = explained == gpu.outliers.end() ? "The report shows no cause."
                            : *explained == &worst
                                ? fmt::format("Likely cause: {}.", worst.cause.value())
                                : fmt::format("The report shows no cause for that. For {}, it is likely {}.",
                                              label_of((*explained)->id), (*explained)->cause.value());
  return {fmt::format("< GPU {} is slow in {}. {} reads {} {}, against a median of {} ({}). {}", gpu.label,
                      format_count(gpu.outliers.size(), "result"), label_of(worst.id, peer_of(worst)),
                      format_number(worst.value), worst.unit, format_number(worst.median), format_change(worst.change),
                      cause),
          Tone::bad};
}

}  // namespace

Section overview_section(const std::vector<const Report*>& reports, const Fleet& survey, const Views& views) {
  const std::vector<ShownGpu> gpus = gather_gpus(reports, survey, views);
  Section section{"Summary of " + format_count(gpus.size(), "GPU"), {}, {overview_table(gpus)}};
  if (survey.groups.size() == 1) section.title += ": " + survey.groups.front().model;
  for (const FleetGroup& group : survey.groups) {
    std::vector<std::string> labels;
    for (const ShownGpu& gpu : gpus) {
      if (gpu.device->name != group.model) continue;
      labels.push_back(gpu.label);
      if (const auto note = no_reference_note(*gpu.device); note && labels.size() == 1) section.notes.push_back(*note);
    }
    if (survey.groups.size() > 1) section.lead.push_back({group.model + ": " + join(labels, ", "), Tone::quiet});
    if (!group.judged) {
      section.notes.push_back(
          {fmt::format("No outlier is marked for {} ({}).", group.model, group.reason.value_or("")), Tone::quiet});
    }
  }
  for (const ShownGpu& gpu : gpus) {
    if (!gpu.outliers.empty()) section.notes.push_back(slow_gpu_note(gpu));
  }
  if (std::ranges::any_of(gpus, &ShownGpu::is_incomplete))
    section.notes.push_back({"A partial GPU lacks results that the others have.", Tone::warning});
  return section;
}

}  // namespace cudaprobe
