#include "probes/init_cost/view.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "model/labels.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

// The rows of `init-cost --all`, which differ in their parameters.
Table startup_comparison_table(const ResultGroup& group) {
  Table table{{{"", Align::left}, {"With", Align::left}, {group.results.front()->unit}, {"Noise"}}, {}};
  for (const Result* result : group.results) {
    if (result->params.empty()) continue;
    std::vector<std::string> choices;
    for (const auto& [key, value] : result->params) choices.push_back(fmt::format("{}={}", key, format_param(value)));
    table.rows.push_back(
        {{result->name}, {join(choices, ", "), Tone::quiet}, value_cell(*result), percent_cell(result->noise)});
  }
  return table;
}

Section init_cost_section(const ResultGroup& group, const Report& report) {
  ResultGroup steps = group;
  std::erase_if(steps.results, [](const Result* result) { return !result->params.empty(); });
  if (steps.results.empty()) return detail_section(group);
  Section section = explained_section("Start-up, a fresh process for each sample", steps,
                                      {{"driver", "load and start the driver"},
                                       {"context", "create the context"},
                                       {"first-malloc", "the first cudaMalloc after that"},
                                       {"first-launch", "load a kernel, launch it and wait"},
                                       {"warm-launch", "launch it again and wait"},
                                       {"reset", "destroy the context"},
                                       {"context-again", "create it again"},
                                       {"implicit-first-call", "cudaMalloc as the first CUDA call"},
                                       {"implicit-second-call", "the cudaMalloc after it"}});
  if (steps.results.size() < group.results.size()) section.tables.push_back(startup_comparison_table(group));
  section.notes = explain_statuses(group.results, short_id);
  const DeviceInfo* const device = find_device(report, group.device);
  const auto persistence = device == nullptr ? std::nullopt : device->persistence_mode;
  section.lead.push_back({fmt::format("Module loading is {}; persistence mode is {}.",
                                      report.environment.module_loading.value_or("unknown"),
                                      persistence ? (*persistence ? "on" : "off") : "unknown"),
                          Tone::quiet});
  return section;
}

std::vector<Topic> init_cost_tables(const Report& report, const ResultGroup& group, bool all) {
  return {topic_with_detail(group, {init_cost_section(group, report)}, all)};
}

std::vector<Headline> init_cost_headlines(const Report& /*report*/, const ResultGroup& group) {
  return {{"Start-up (a bare first cudaMalloc)", group.measured("implicit-first-call"), "", "start"}};
}

void init_cost_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts) {
  for (const Result* result : group.results)
    add_titled_bar(charts, "Start-up phases", result_label(*result), run, *result);
}

}  // namespace

ProbeView init_cost_view() {
  return {.tables = init_cost_tables, .headlines = init_cost_headlines, .plots = init_cost_plots, .roofline = nothing};
}

}  // namespace cudaprobe
