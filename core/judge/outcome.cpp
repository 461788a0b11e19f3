#include "judge/outcome.hpp"

namespace cudaprobe {

bool measurements_succeeded(const Report& report, const Criteria& criteria) {
  bool any_worked = report.results.empty();
  for (const Result& result : report.results) {
    if (is_failure(result.status) && !criteria.of(result.probe).search(result)) return false;
    any_worked = any_worked || result.status == Status::ok;
  }
  return any_worked && fruitless_searches(report, criteria).empty() && count_findings(report, Severity::error) == 0;
}

}  // namespace cudaprobe
