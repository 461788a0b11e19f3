#include <fmt/format.h>

#include <algorithm>

#include "analysis/ranking.hpp"
#include "model/format.hpp"
#include "render/cells.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

std::string name_label(const Result& result) { return result.name; }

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

}  // namespace cudaprobe
