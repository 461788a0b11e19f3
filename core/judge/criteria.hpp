// What judging needs to know of a probe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/tolerances.hpp"
#include "model/by_probe.hpp"
#include "model/report.hpp"
#include "model/result_group.hpp"
#include "model/sensors.hpp"

namespace cudaprobe {

struct ProbeCriteria {
  // How far a result may move between healthy runs. It is one of the report's own.
  Part<MetricKind(const Report&, const Result&)> tolerance;
  Part<Sensing(const Result&)> sensing;
  // Names the search that a result is a candidate in. Finding the candidates that fail is part of a search's job, so
  // only one of them has to work. Nothing for a result that must work itself.
  Part<std::optional<std::string>(const Result&)> search;
  // What a result has lost since the baseline, whatever its figure: its output has changed, say. Both are ok.
  Part<std::optional<std::string>(const Result& baseline, const Result& current)> lost;
  // What follows from the probe's results on one GPU. It may also rank them.
  Part<std::vector<Finding>(Report&, const ResultGroup&)> advice;
};

using Criteria = ByProbe<ProbeCriteria>;

ProbeCriteria criteria_of_unknown_probe();

// For a probe whose results all have one answer.
template <class Answer>
auto always(Answer answer) {
  return [answer](const auto&... /*unused*/) { return answer; };
}

// The searches in which no candidate worked.
std::vector<ResultGroup> fruitless_searches(const Report& report, const Criteria& criteria);

}  // namespace cudaprobe
