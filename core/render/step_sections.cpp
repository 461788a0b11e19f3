#include <fmt/format.h>

#include "model/text.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

// A row for each named step, with what it means.
Section explained_section(std::string title, const ResultGroup& group,
                          const std::map<std::string, std::string>& meanings) {
  Table table{{{"", Align::left}, {group.results.front()->unit}, {"Noise"}, {"", Align::left}}, {}};
  for (const Result* result : group.results) {
    const auto meaning = meanings.find(result->name);
    table.rows.push_back({{short_id(*result)},
                          value_cell(*result),
                          percent_cell(result->noise),
                          {meaning == meanings.end() ? "" : meaning->second, Tone::quiet}});
  }
  return {std::move(title), {}, {table}, footnotes(group.results, short_id)};
}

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

}  // namespace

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
  section.notes = footnotes(group.results, short_id);
  const DeviceInfo* const device = find_device(report, group.device);
  const auto persistence = device == nullptr ? std::nullopt : device->persistence_mode;
  section.lead.push_back({fmt::format("Module loading is {}; persistence mode is {}.",
                                      report.environment.module_loading.value_or("unknown"),
                                      persistence ? (*persistence ? "on" : "off") : "unknown"),
                          Tone::quiet});
  return section;
}

Section launch_section(const ResultGroup& group) {
  return explained_section("Launch cost, per kernel", group,
                           {{"enqueue", "host time in the launch call"},
                            {"round-trip", "launch, then wait for the stream"},
                            {"back-to-back", "a chain of launches with one wait"},
                            {"graph-node", "the same chain as a CUDA graph"}});
}

}  // namespace cudaprobe
