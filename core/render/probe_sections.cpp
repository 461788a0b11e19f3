#include <fmt/format.h>

#include <algorithm>

#include "analysis/headlines.hpp"
#include "analysis/ranking.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

std::string name_label(const Result& result) { return result.name; }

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

Section matmul_section(const std::vector<const Result*>& results) {
  const Result& first = *results.front();
  const auto param = [&](const char* key) {
    return first.params.contains(key) ? format_param(first.params.at(key)) : "?";
  };
  std::string title = fmt::format("Matmul, {}, {}x{}x{}", param("dtype"), param("m"), param("n"), param("k"));
  if (first.peak) title += fmt::format(" (peak {} {})", format_number(*first.peak), first.unit);

  const auto ranked = fastest_first(results);
  const Result* const cublas = ResultGroup{.results = results}.measured("cublas");
  Table table{{{"Kernel", Align::left}, {first.unit}, {"Of peak"}, {"To cuBLAS"}, {"Noise"}, {"", Align::left}}, {}};
  for (const Result* result : results) {
    const auto ratio = relative_speed(*result, cublas);
    table.rows.push_back({{result->name},
                          value_cell(*result),
                          percent_cell(result->share_of_peak),
                          ratio ? Cell{fmt::format("{:.2f}", *ratio)} : unknown_cell(),
                          percent_cell(result->noise),
                          bar_cell(*result, ranked.empty() ? nullptr : ranked.front())});
  }
  return {title, {}, {table}, footnotes(results, name_label)};
}

}  // namespace

Section init_cost_section(const ResultGroup& group, const Report& report) {
  Section section = explained_section("Start-up, a fresh process for each sample", group,
                                      {{"driver", "load and start the driver"},
                                       {"context", "create the context"},
                                       {"first-malloc", "the first cudaMalloc after that"},
                                       {"first-launch", "load a kernel, launch it and wait"},
                                       {"warm-launch", "launch it again and wait"},
                                       {"reset", "destroy the context"},
                                       {"context-again", "create it again"},
                                       {"implicit-first-call", "cudaMalloc as the first CUDA call"},
                                       {"implicit-second-call", "the cudaMalloc after it"}});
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

std::vector<Section> matmul_sections(const ResultGroup& group) {
  std::vector<std::vector<const Result*>> problems;
  for (const Result* result : group.results) {
    auto same = std::find_if(problems.begin(), problems.end(),
                             [&](const auto& problem) { return problem.front()->params == result->params; });
    (same == problems.end() ? problems.emplace_back() : *same).push_back(result);
  }
  std::vector<Section> sections;
  std::transform(problems.begin(), problems.end(), std::back_inserter(sections), matmul_section);
  return sections;
}

Section detail_section(const ResultGroup& group) {
  Table table{{{"Case", Align::left},
               {"Value"},
               {"", Align::left},
               {"Of peak"},
               {"Noise"},
               {"Latency"},
               {"Samples"},
               {"Batch"},
               {"Clock", Align::left},
               {"Cache", Align::left}},
              {}};
  for (const Result* result : group.results) {
    table.rows.push_back({{short_id(*result)},
                          value_cell(*result),
                          {result->unit},
                          percent_cell(result->share_of_peak),
                          percent_cell(result->noise),
                          result->latency_seconds ? Cell{format_seconds(*result->latency_seconds)} : unknown_cell(),
                          count_cell(std::ssize(result->seconds)),
                          count_cell(result->method.batch),
                          {result->method.clock.value_or("-")},
                          {result->method.cache.value_or("-")}});
  }
  return {fmt::format("Every {} result", group.subject), {}, {table}, footnotes(group.results, short_id)};
}

Section summary_section(const Report& report, const DeviceInfo& device) {
  Table table{{{"", Align::left}, {"Value"}, {"", Align::left}, {"Of peak"}, {"", Align::left}}, {}};
  std::vector<const Result*> shown;
  for (const auto& [label, result] : headlines(report, device.index)) {
    const auto share = result->share_of_peak;
    table.rows.push_back(
        {{label}, value_cell(*result), {result->unit}, share ? percent_cell(share, 0) : Cell{}, {.bar = share}});
    shown.push_back(result);
  }
  Section section{fmt::format("Summary of GPU {}: {}", device.index, device.name.value_or("unknown")),
                  {},
                  {table},
                  footnotes(shown, short_id)};
  const auto failures = std::count_if(report.results.begin(), report.results.end(), [&](const Result& result) {
    return result.device == device.index && is_failure(result.status);
  });
  if (failures > 0) section.notes.push_back({format_count(failures, "case") + " failed; see above.", Tone::bad});
  return section;
}

}  // namespace cudaprobe
