// Measures a live gate's suspects again, and picks the attempt that counts.
#pragma once

#include <functional>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// Measures the results at these positions in the report again. It may return others too, or fewer.
using Remeasure = std::function<std::vector<Result>(const std::vector<size_t>& positions)>;

// Row i of what it returns is about result i.
using Judge = std::function<Comparison(const Report&)>;

// The report keeps the attempts that count.
Comparison judge_with_retries(Report& current, const Judge& judge, const Remeasure& remeasure);

}  // namespace cudaprobe
